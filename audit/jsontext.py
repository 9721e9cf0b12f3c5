"""JSON that comes back as it was sent: member order, big integers, the spelling of numbers, any Unicode."""

import json
import math
import re
from collections import Counter
from decimal import Decimal
from functools import cache
from typing import Any, NoReturn, Self

import msgspec

MAX_NESTING = 64
MAX_DIGITS = 4000  # safely below what Python and msgspec read back
MAX_VALUES = 500_000  # read into memory, a value takes up to fifty times the room of its text
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_DEEP = f"It is nested more than {MAX_NESTING} levels deep."
_ADVICE = {  # by the start of the parser's own message
    "Expecting value": "a value is missing. Text goes in straight double quotes",
    "Expecting property": "a name in straight double quotes is missing, or there is a comma too many",
    "Expecting ','": "a comma or a closing bracket is missing",
    "Expecting ':'": "a colon is missing",
    "Illegal trailing": "there is a comma too many",
    "Unterminated": "this text has no closing quote",
    "Invalid control": "a line break or a tab in a text must be written as \\n or \\t",
    "Invalid \\": "a backslash in a text must be doubled",
    "Extra data": "more follows the end of the value",
}


class MalformedJson(ValueError):
    """The text is not JSON, or two readers could understand it differently."""


class Number(float):
    """A fraction that remembers its spelling, so that 19.90 and 1e22 are written out unchanged."""

    __slots__ = ("literal",)
    literal: str

    def __new__(cls, literal: str) -> Self:
        number = float.__new__(cls, literal)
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
    if has_too_many_values(text):
        raise MalformedJson(f"It holds more than {MAX_VALUES} values.")
    try:
        value = (_strict if len(text) <= MAX_DIGITS else _strict_with_long_numbers).decode(text)
    except RecursionError:
        raise MalformedJson(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        advice = next((words for start, words in _ADVICE.items() if error.msg.startswith(start)), "check the syntax")
        raise MalformedJson(f"At line {error.lineno}, column {error.colno}: {advice}.") from None
    if text.count("[") + text.count("{") > MAX_NESTING and nesting(value) > MAX_NESTING:
        raise MalformedJson(_TOO_DEEP)
    if _SURROGATE_ESCAPE.search(text):
        try:
            dumps(value)
        except UnicodeEncodeError:
            raise MalformedJson("A string holds a lone surrogate.") from None
    return value


def has_too_many_values(text: str) -> bool:
    """Counted without building them: each but the first follows a comma or an opening bracket."""
    if len(text) <= MAX_VALUES or sum(map(text.count, ",[{")) < MAX_VALUES:
        return False
    most_quotes = 4 * MAX_VALUES  # two for a string, and two for its name
    pieces = text.replace("\\\\", "").replace('\\"', "").split('"', most_quotes + 1)
    if len(pieces) > most_quotes + 1:
        return True
    bare = "s".join(pieces[::2]).encode(errors="replace").translate(None, b" \t\r\n")
    return sum(map(bare.count, b",[{")) - bare.count(b"[]") - bare.count(b"{}") >= MAX_VALUES


def nesting(value: Any) -> int:
    depth, level = 0, [value]
    while level := [found for found in level if isinstance(found, (dict, list))]:
        depth += 1
        level = [member for found in level for member in (found.values() if isinstance(found, dict) else found)]
    return depth


def same(left: Any, right: Any) -> bool:
    """Equality as JSON means it: member order is free, 1 is 1.0, and true is not 1."""
    if type(left) is type(right) and type(left) in (str, int):
        return bool(left == right)
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[name], right[name]) for name in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, bool) or isinstance(right, bool):
        return left is right
    if isinstance(left, int | float) and isinstance(right, int | float):
        spelt, other = _spelling(left), _spelling(right)
        return spelt == other or Decimal(spelt) == Decimal(other)
    return bool(left == right)


def _spelling(number: float) -> str:
    return number.literal if isinstance(number, Number) else dumps(number)


def _unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        name = next(name for name, times in Counter(name for name, _ in pairs).items() if times > 1)
        raise MalformedJson(f"The member {json.dumps(name[:100])} appears twice.")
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


_HOOKS: dict[str, Any] = {
    "object_pairs_hook": _unique_members,
    "parse_float": _finite,
    "parse_constant": _refuse_constant,
}
_strict = json.JSONDecoder(**_HOOKS)
_strict_with_long_numbers = json.JSONDecoder(**_HOOKS, parse_int=_whole)
