"""Strict JSON: the only form in which arguments, results and memos are kept."""

import inspect
import json
import reprlib
from typing import Any

from agentpause_client.errors import NotJson

Json = dict[str, Any]
# The portal allows 64 levels, and a request wraps a value in a few of its own.
MAX_NESTING = 60
_encoder = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":"))
_canonical_encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
_SCALARS = frozenset({str, int, float, bool, type(None)})


class _Foreign(TypeError):
    """A value of a type that JSON lacks, and the subscripts that lead to it."""

    def __init__(self, value: object) -> None:
        self.value = value
        self.path = ""

    def __str__(self) -> str:
        return f"{self.path or 'it'} has the type {type(self.value).__name__}"


def round_trip(value: Any, what: str) -> Any:
    """The value as a replay will read it, so that the first execution cannot rely on anything more."""
    if _is_flat(value):
        return value.copy()
    try:
        _check_shape(value, MAX_NESTING)
        return json.loads(encode(value))
    except (TypeError, ValueError) as error:
        advice = "Use dicts, lists, strings, numbers, booleans and None."
        if isinstance(error, _Foreign) and inspect.isawaitable(error.value):
            advice = "Await it first. An async tool or task is awaited, in an `async def` task or under `async with`."
        raise NotJson(f"{what} is not JSON: {error}. {advice}") from None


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
    if value is None or isinstance(value, str | int | float):
        return
    if not isinstance(value, dict | list | tuple):
        raise _Foreign(value)
    if levels == 0:
        raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
    if isinstance(value, dict) and not all(isinstance(name, str) for name in value):
        raise TypeError("a dict has a key that is not a string")
    for subscript, member in value.items() if isinstance(value, dict) else enumerate(value):
        try:
            _check_shape(member, levels - 1)
        except _Foreign as foreign:
            foreign.path = f"[{reprlib.repr(subscript)}]{foreign.path}"
            raise
