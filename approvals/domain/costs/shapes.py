"""How large a value can be: itself, then the largest of its members, then the largest of theirs."""

import math
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from approvals.domain.costs.patterns import Pattern

CHARACTERS_A_STEP = 128
_STEPS_A_COLLECTION = 4


class Level(NamedTuple):
    """`size` is the steps that it takes to copy. The last two are its cost as a pattern, known only for a literal."""

    size: float = 1
    length: float = 0
    compiling: float = math.inf
    per_character: float = 0


Shape = tuple[Level, ...]
SMALL: Shape = (Level(),)
_NOTHING = Level(0, 0, 0, 0)


def count(value: Any, most: int) -> int:
    """Of the values in it, itself included. Counting stops soon after `most`."""
    total, waiting = 1, [value]
    while waiting and total <= most:
        if isinstance(found := waiting.pop(), dict | list):
            total += len(found)
            waiting += found.values() if isinstance(found, dict) else found
    return total


def of(value: Any) -> Shape:
    sizes: dict[int, float] = {}
    lengths: dict[int, int] = {}

    def measure(value: Any, depth: int) -> float:
        size: float = 1
        if isinstance(value, str):
            size += 1 + len(value) / CHARACTERS_A_STEP
        elif isinstance(value, dict | list):
            members = [*value, *value.values()] if isinstance(value, dict) else value
            size = _STEPS_A_COLLECTION + sum([measure(member, depth + 1) for member in members])
            lengths[depth] = max(lengths.get(depth, 0), len(value))
        if size > sizes.get(depth, 0):
            sizes[depth] = size
        return size

    measure(value, 0)
    return tuple(Level(sizes[depth], lengths.get(depth, 0)) for depth in range(len(sizes)))


def literal(length: int, pattern: Pattern | None) -> Shape:
    return (Level(2 + length / CHARACTERS_A_STEP, 0, *(pattern or ())),)


def member(shape: Shape) -> Shape:
    return shape[1:] or SMALL


def either(shapes: Iterable[Shape]) -> Shape:
    levels = zip_longest(*shapes, fillvalue=_NOTHING)
    return tuple(Level(*map(max, zip(*level, strict=True))) for level in levels) or SMALL


def joined(shapes: Sequence[Shape]) -> Shape:
    """Whatever an operator or a function makes of them, which is at most all of them end to end."""
    whole = Level(sum(shape[0].size for shape in shapes) or 1, sum(shape[0].length for shape in shapes))
    return (whole, *either(shapes)[1:])


def collection(members: Sequence[Shape], times: float = 1) -> Shape:
    size = _STEPS_A_COLLECTION + times * sum(shape[0].size for shape in members)
    return (Level(size, times * len(members)), *either(members))
