"""CEL expressions. The library limits only the turns of loops, and has no syntax tree to show, so this reads the text.

It needs no precedence: whatever the operators, they do no more than go through their operands. What multiplies is a
loop, and a value is reckoned to be copied each time that it is named.
"""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from cel_expr_python import cel

from approvals.domain.costs import MOST_STEPS, patterns, shapes
from approvals.domain.costs.shapes import SMALL, Shape

_TOKEN = re.compile(
    r"""//[^\n]*
    | (?P<text> [bB]?[rR][bB]? (?: "{3}.*?"{3} | '{3}.*?'{3} | "[^"]*" | '[^']*' )
              | [bB]? (?: "{3}(?:\\.|[^\\])*?"{3} | '{3}(?:\\.|[^\\])*?'{3} | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' ) )
    | (?P<field> \. (?:\s|//[^\n]*)*+ (?P<name>[A-Za-z_]\w*) )
    | \w+ | \S""",
    re.VERBOSE | re.DOTALL,
)
_TESTS, _BUILDERS = (".all", ".exists", ".exists_one", ".existsOne"), (".map", ".filter")
_STEPS_A_TOKEN, _STEPS_TO_HAND_OVER = 4, 40
_SHORT_TEXT = 1000
_LITERALS = cel.NewEnv()
_TOOL = shapes.literal(255, None)


class _Brackets(NamedTuple):
    opener: str
    parts: list[list["_Token"]]  # between its commas


class _Text(NamedTuple):
    shape: Shape


_Token = str | _Brackets | _Text
_Scope = Mapping[str, Shape]


class Expression:
    """For text that has compiled. It reads `names`, and those `fields` of `args`, or any if that is None."""

    def __init__(self, source: str) -> None:
        self._tokens = _tokens(source)
        runs = list(_runs(self._tokens))
        read = [_field_at(run, at + 1) for run in runs for at, token in enumerate(run) if token in ("args", ".args")]
        self._named = tuple({field[1:] for field in read if field})
        self.fields = None if None in read else self._named
        words = [token for run in runs for token in run if isinstance(token, str)]
        self.names = frozenset(_free_names(self._tokens, frozenset()))
        self._is_plain = words.count("+") < 10 and not {*_TESTS, *_BUILDERS, ".matches", "matches"}.intersection(words)

    def is_affordable(self, args: Mapping[str, Any], others: Mapping[str, Any], most: int = MOST_STEPS) -> bool:
        """`others` are the values of its other names."""
        if self._is_plain and self.fields is not None and all(map(_is_small, (*args.values(), *others.values()))):
            return True
        handing_over = _STEPS_TO_HAND_OVER * shapes.count([args, *others.values()], most // _STEPS_TO_HAND_OVER)
        if handing_over > most:
            return False
        scope = {f"args.{name}": shapes.of(args.get(name)) for name in self._named}
        scope |= {"tool": _TOOL, "args": shapes.of(args) if self.fields is None else SMALL}
        scope |= {name: shapes.of(value) for name, value in others.items()}
        return handing_over + _walk(self._tokens, scope)[1] <= most


def _is_small(value: Any) -> bool:
    return len(value) < _SHORT_TEXT if isinstance(value, str) else not isinstance(value, dict | list)


def _tokens(source: str) -> list[_Token]:
    open_brackets = [_Brackets("", [[]])]
    for found in _TOKEN.finditer(source):
        token, current = found[0], open_brackets[-1].parts[-1]
        if found["text"]:
            text = _LITERALS.compile(token).eval().plain_value() if "matches" in source else None
            current.append(_Text(shapes.literal(len(token), patterns.cost(text) if isinstance(text, str) else None)))
        elif token in ("(", "[", "{"):
            open_brackets.append(_Brackets(token, [[]]))
            current.append(open_brackets[-1])
        elif token in (")", "]", "}"):
            open_brackets.pop()
        elif token == ",":
            open_brackets[-1].parts.append([])
        elif not token.startswith("//"):
            current.append(f".{found['name']}" if found["field"] else token)
    return open_brackets[0].parts[0]


def _runs(tokens: list[_Token]) -> Iterator[list[_Token]]:
    yield tokens
    for token in tokens:
        for part in token.parts if isinstance(token, _Brackets) else ():
            yield from _runs(part)


def _free_names(tokens: list[_Token], bound: frozenset[str]) -> Iterator[str]:
    """Not a loop's own variable, which may well be called `path`."""
    for at, token in enumerate(tokens):
        before = tokens[at - 1] if at else "("
        if isinstance(token, _Brackets):
            is_loop = before in (*_TESTS, *_BUILDERS) and len(token.parts) > 1
            inner = bound | {*_free_names(token.parts[0], frozenset())} if is_loop else bound
            yield from (name for part in token.parts for name in _free_names(part, inner))
        elif isinstance(token, str) and token.isidentifier() and token not in bound:
            yield token
        elif isinstance(token, str) and token[0] == "." and isinstance(before, str) and not before[-1].isalnum():
            yield token[1:]


def _field_at(tokens: list[_Token], at: int) -> str | None:
    token = tokens[at] if at < len(tokens) else None
    return token if isinstance(token, str) and token[0] == "." and not _call_at(tokens, at + 1) else None


def _call_at(tokens: list[_Token], at: int) -> _Brackets | None:
    token = tokens[at] if at < len(tokens) else None
    return token if isinstance(token, _Brackets) and token.opener == "(" else None


def _walk(tokens: list[_Token], scope: _Scope) -> tuple[Shape, float]:
    """The largest value that the tokens can give, and the most steps that it can take."""
    operands: list[Shape] = []
    steps: float = _STEPS_A_TOKEN * len(tokens)
    at, follows_operand = 0, False
    while at < len(tokens):
        token, at, inner = tokens[at], at + 1, 0.0
        if isinstance(token, _Text):
            shape = token.shape
        elif isinstance(token, _Brackets):
            members, inner = _each(token.parts, scope)
            if token.opener == "[" and follows_operand:
                shape = shapes.member(operands.pop())
            else:
                shape = shapes.either(members) if token.opener == "(" else shapes.collection(members)
        elif token == "in" or not (token[-1].isalnum() or token[-1] == "_"):
            follows_operand = False
            continue
        elif call := _call_at(tokens, at):
            target = operands.pop() if token[0] == "." and follows_operand else SMALL
            (shape, inner), at = _call(target, token, call.parts, scope), at + 1
        elif token[0] == "." and follows_operand:
            shape = shapes.member(operands.pop())
        elif (field := _field_at(tokens, at)) and token + field in scope:
            shape, at = scope[token + field], at + 1
        else:
            shape = scope.get(token.lstrip("."), SMALL)
        operands.append(shape)
        steps, follows_operand = steps + inner + shape[0].size, True
    result = operands[0] if len(operands) == 1 else shapes.joined(operands)
    return result, steps + tokens.count("+") * result[0].size


def _each(parts: list[list[_Token]], scope: _Scope) -> tuple[list[Shape], float]:
    walked = [_walk(part, scope) for part in parts if part]
    return [shape for shape, _ in walked], sum(steps for _, steps in walked)


def _call(target: Shape, name: str, parts: list[list[_Token]], scope: _Scope) -> tuple[Shape, float]:
    if name in (*_TESTS, *_BUILDERS) and len(parts) > 1:
        return _loop(target, name, parts, scope)
    given, steps = _each(parts, scope)
    if name.lstrip(".") == "matches" and given:
        text = given[0] if len(given) > 1 else target
        pattern, characters = given[-1][0], text[0].size * shapes.CHARACTERS_A_STEP
        return SMALL, steps + pattern.compiling + pattern.per_character * characters
    return shapes.joined([target, *given]), steps


def _loop(over: Shape, name: str, parts: list[list[_Token]], scope: _Scope) -> tuple[Shape, float]:
    variable = next((token for run in _runs(parts[0]) for token in run if isinstance(token, str)), "").lstrip(".")
    outer = {known: shape for known, shape in scope.items() if not known.startswith(f"{variable}.")}
    given, body = _each(parts[1:], {**outer, variable: shapes.member(over)})
    turns = over[0].length
    if not turns:
        return over, math.inf if math.isinf(body) else 0
    steps = turns * (body + 4 * _STEPS_A_TOKEN)
    if name in _TESTS:
        return SMALL, steps
    built = over if name == ".filter" else shapes.collection(given[-1:], turns)
    return built, steps + turns * built[0].size  # the list so far is copied on each turn
