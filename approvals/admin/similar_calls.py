"""The condition for calls like a given one, as CEL and in words. What an agent wrote only ever becomes a literal."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from django.utils.safestring import SafeString

from approvals.text.html import code, has_hidden, joined, say
from approvals.text.values import brief, type_of

EXACT_BELOW = 2**53  # from here on, CEL holds different numbers to be equal
_WHOLE_BELOW = 2**63
_RESERVED = re.compile(
    "as|break|const|continue|else|false|for|function|if|import|in|let|loop|namespace|null|package|return|true|var|void"
    "|while"
)


class Bound(NamedTuple):
    """What one argument may be. `limit` goes with "most"."""

    how: Literal["same", "most", "any"] = "same"
    limit: Decimal = Decimal(0)


def can_be_capped(value: Any) -> bool:
    return type_of(value) == "number" and 0 <= value < EXACT_BELOW


def can_be_matched(value: Any) -> bool:
    return all(isinstance(number, int) and abs(number) < _WHOLE_BELOW for _, number in _huge_numbers("", value))


def condition(args: Mapping[str, Any], bounds: Mapping[str, Bound]) -> str:
    """An argument without a bound must be the same. Each must be there, and no other may be."""
    clauses = [_clause(name, value, bounds.get(name, Bound())) for name, value in args.items()]
    return "\n&& ".join([*clauses, f"args.all(name, name in {_literal(list(args))})"])


def in_words(args: Mapping[str, Any], bounds: Mapping[str, Bound]) -> SafeString:
    if not args:
        return say("it has no arguments")
    parts = []
    for name, value in args.items():
        how, limit = bounds.get(name, Bound())
        shown = say("the same as here") if isinstance(value, dict | list) else brief(value)
        may_be = {"same": shown, "most": say("from 0 to {}", f"{limit:f}"), "any": say("<b>anything</b>")}[how]
        parts.append(say("{} is {}", code(name), may_be))
    return say("{}, and it has no other arguments", joined(parts, ", "))


def _clause(name: str, value: Any, bound: Bound) -> str:
    path = _member("args", name)
    if bound.how == "any":
        return f"{_literal(name)} in args"
    if bound.how == "most":
        # Without the floor, a refund of at most 180 could be a charge of any size.
        return f"{path} >= 0 && {path} <= {bound.limit:f}"
    whole = (f"type({inner}) == int" for inner, _ in _huge_numbers(path, value))
    return " && ".join([f"{path} == {_literal(value)}", *whole])


def _huge_numbers(path: str, value: Any) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _huge_numbers(_member(path, name), member)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _huge_numbers(f"{path}[{index}]", item)
    elif type_of(value) == "number" and abs(value) >= EXACT_BELOW:
        yield path, value


def _member(path: str, name: str) -> str:
    plain = re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) and not _RESERVED.fullmatch(name)
    return f"{path}.{name}" if plain else f"{path}[{_literal(name)}]"


def _literal(value: Any) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return "true" if value else "false"
        case str():
            return '"' + re.sub(r"""[^ -~]|["'\\]""", _escape, value) + '"'
        case list():
            return f"[{', '.join(map(_literal, value))}]"
        case dict():
            return "{" + ", ".join(f"{_literal(name)}: {_literal(member)}" for name, member in value.items()) + "}"
    return repr(value)


def _escape(found: re.Match[str]) -> str:
    """Quotes of every kind too, so that a reader of the condition is never in doubt where a text ends."""
    character, point = found[0], ord(found[0])
    if character.isalnum() and not has_hidden(character):
        return character
    return f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"
