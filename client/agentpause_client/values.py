"""Strict JSON: the only form in which arguments, results and memos are kept."""

import json
from typing import Any

from agentpause_client.errors import NotJson

Json = dict[str, Any]
# The portal allows 64 levels, and a request wraps a value in a few of its own.
MAX_NESTING = 60
_encoder = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":"))
_canonical_encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
_SCALARS = frozenset({str, int, float, bool, type(None)})


def round_trip(value: Any, what: str) -> Any:
    """The value as a replay will read it, so that the first execution cannot rely on anything more."""
    if _is_flat(value):
        return value.copy()
    try:
        _check_shape(value, MAX_NESTING)
        return json.loads(encode(value))
    except (TypeError, ValueError) as error:
        raise NotJson(f"{what} is not JSON: {error}. Use dicts, lists, strings, numbers, booleans and None.") from None


def copied(stored: Any) -> Any:
    """A copy of parsed JSON, for code that may change it. `deepcopy` takes several times as long."""
    if isinstance(stored, dict):
        return {name: member if type(member) in _SCALARS else copied(member) for name, member in stored.items()}
    return list(map(copied, stored)) if isinstance(stored, list) else stored


def encode(value: Any) -> bytes:
    return _encoder.encode(value).encode()


def canonical(value: Any) -> bytes:
    return _canonical_encoder.encode(value).encode()


def same(left: Any, right: Any) -> bool:
    """Equality as the portal means it: 1 is 1.0, and true is not 1."""
    return bool(left == right) and _booleans_match(left, right)


def _booleans_match(left: Any, right: Any) -> bool:
    """For values that Python finds equal."""
    if isinstance(left, dict):
        for name, member in left.items():
            is_settled = type(member) is type(right[name]) and type(member) in _SCALARS
            if not (is_settled or _booleans_match(member, right[name])):
                return False
        return True
    if isinstance(left, list):
        return all(map(_booleans_match, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def _is_flat(value: Any) -> bool:
    """Whether it is a dict of what JSON is sure to give back unchanged, as the arguments of most calls are."""
    if type(value) is not dict:
        return False
    for name, member in value.items():
        kind = type(member)
        if type(name) is not str or not name.isascii() or kind not in _SCALARS:
            return False
        if kind is str:
            if not member.isascii():  # it may have a lone surrogate
                return False
        elif member and not -1e300 < member < 1e300:  # NaN, infinity, or too many digits
            return False
    return True


def _check_shape(value: Any, levels: int) -> None:
    if not isinstance(value, dict | list | tuple):
        return
    if levels == 0:
        raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
    if isinstance(value, dict) and not all(isinstance(name, str) for name in value):
        raise TypeError("a dict has a key that is not a string")
    for member in value.values() if isinstance(value, dict) else value:
        _check_shape(member, levels - 1)
