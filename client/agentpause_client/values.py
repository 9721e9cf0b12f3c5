"""Strict JSON: the only form in which arguments, results and memos are kept."""

import json
from typing import Any

from agentpause_client.errors import NotJson

Json = dict[str, Any]
# The portal allows 64 levels, and a request wraps a value in a few of its own.
MAX_NESTING = 60
_encoder = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":"))


def round_trip(value: Any, what: str) -> Any:
    """The value as a replay will read it, so that the first execution cannot rely on anything more."""
    try:
        _check_shape(value, MAX_NESTING)
        return json.loads(encode(value))
    except (TypeError, ValueError) as error:
        raise NotJson(f"{what} is not JSON: {error}. Use dicts, lists, strings, numbers, booleans and None.") from None


def encode(value: Any) -> bytes:
    return _encoder.encode(value).encode()


def canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def same(left: Any, right: Any) -> bool:
    """Equality as the portal means it: 1 is 1.0, and true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[name], right[name]) for name in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _check_shape(value: Any, levels: int) -> None:
    if not isinstance(value, dict | list | tuple):
        return
    if levels == 0:
        raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
    if isinstance(value, dict) and not all(isinstance(name, str) for name in value):
        raise TypeError("a dict has a key that is not a string")
    for member in value.values() if isinstance(value, dict) else value:
        _check_shape(member, levels - 1)
