"""JSON that comes back as it was sent: member order, big integers, the spelling of numbers, any Unicode."""

import json
import math
import re
from decimal import Decimal
from functools import cache
from typing import Any, NoReturn, Self

import msgspec

MAX_NESTING = 64
MAX_DIGITS = 4000  # safely below what Python and msgspec read back
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


class MalformedJson(ValueError):
    """The text is not JSON, or two readers could understand it differently."""


class Number(float):
    """A fraction that remembers its spelling, so that 19.90 and 1e22 are written out unchanged."""

    __slots__ = ("literal",)
    literal: str

    def __new__(cls, literal: str) -> Self:
        number = super().__new__(cls, literal)
        number.literal = literal
        return number

    def __getnewargs__(self) -> tuple[str]:  # type: ignore[override]
        return (self.literal,)


def _encode_number(value: object) -> msgspec.Raw:
    if isinstance(value, Number):
        return msgspec.Raw(value.literal)
    raise TypeError(f"{type(value).__name__} is not JSON")


_encoder = msgspec.json.Encoder(enc_hook=_encode_number)


def dumps(value: object, *, indent: int = 0) -> str:
    encoded = _encoder.encode(value)
    return (msgspec.json.format(encoded, indent=indent) if indent else encoded).decode()


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape, float_hook=Number)


def loads(text: str | bytes | msgspec.Raw, shape: Any = Any) -> Any:
    """Read text that `dumps` wrote. Text from outside goes through `parse`."""
    return _decoder(shape).decode(text)


def parse(text: str) -> Any:
    """Read untrusted text, refusing whatever a person and a tool might read differently."""
    too_deep = MalformedJson(f"It is nested more than {MAX_NESTING} levels deep.")
    try:
        value = json.loads(
            text,
            object_pairs_hook=_unique_members,
            parse_float=_finite,
            parse_int=_whole,
            parse_constant=_refuse_constant,
        )
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        raise MalformedJson(f"{error.msg} at line {error.lineno}, column {error.colno}.") from None
    if _nested_beyond(value, MAX_NESTING):
        raise too_deep
    if _SURROGATE_ESCAPE.search(text):
        try:
            dumps(value)
        except UnicodeEncodeError:
            raise MalformedJson("A string holds a lone surrogate.") from None
    return value


def same(left: Any, right: Any) -> bool:
    """Equality as JSON means it: member order is free, 1 is 1.0, and true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[name], right[name]) for name in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, bool) or isinstance(right, bool):
        return left is right
    if isinstance(left, int | float) and isinstance(right, int | float):
        return Decimal(dumps(left)) == Decimal(dumps(right))
    return bool(left == right)


def _unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise MalformedJson(f"The member {json.dumps(name[:100])} appears twice.")
        members[name] = value
    return members


def _whole(literal: str) -> int:
    if len(literal) > MAX_DIGITS:
        raise MalformedJson(f"An integer has too many digits: over {MAX_DIGITS}.")
    return int(literal)


def _finite(literal: str) -> Number:
    number = Number(literal)
    exponent = literal.lower().partition("e")[2]
    if not math.isfinite(number) or len(exponent) > 8 or len(literal) > MAX_DIGITS:
        raise MalformedJson(f"The number {literal[:100]} is out of range.")
    return number


def _refuse_constant(name: str) -> NoReturn:
    raise MalformedJson(f"{name} is not a JSON number.")


def _nested_beyond(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    members = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nested_beyond(member, levels - 1) for member in members)
