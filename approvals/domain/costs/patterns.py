"""Regular expressions. The engine never backtracks, but it writes out each counted repetition, and is slow to compile
Unicode's large classes."""

import re
from typing import NamedTuple

_PART = re.compile(
    r"\{(?P<counts>[\d\s,]+)\}|\\[pPxuU]\{[^{}]*\}|\\[pP][A-Za-z]|\\."
    r"|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*+\]*|[^*+?|^$]",
    re.DOTALL,
)
_UNICODE_CLASS = re.compile(r"\\[pP]")
_IGNORES_CASE = re.compile(r"\(\?[a-zA-Z]*i")
_TO_START, _PLAIN, _ANY, _LARGE_CLASS, _TO_FOLD_CASE = 1000, 20, 300, 8000, 150_000


class Pattern(NamedTuple):
    """In steps."""

    compiling: float
    per_character: float


def cost(pattern: str) -> Pattern:
    ignores_case = _IGNORES_CASE.search(pattern)
    groups: list[list[Pattern]] = [[]]
    once = _TO_START
    for found in _PART.finditer(pattern):
        part = found[0]
        if part == "(":
            groups.append([])
        elif part == ")" and len(groups) > 1:
            closed = _total(groups.pop())
            groups[-1].append(closed)
        elif found["counts"] and groups[-1]:
            times = max([1, *(float(count[:12]) for count in re.findall(r"\d+", found["counts"]))])
            groups[-1][-1] = Pattern(*(steps * times for steps in groups[-1][-1]))
        else:
            is_broad = part == "." or part.startswith(("[^", r"\d", r"\D", r"\s", r"\S"))
            groups[-1].append(
                Pattern(_LARGE_CLASS if _UNICODE_CLASS.search(part) else _ANY if is_broad else _PLAIN, 1 / 8)
            )
            once += _LARGE_CLASS * max(len(_UNICODE_CLASS.findall(part)) - 1, 0)
            if ignores_case and (part.startswith(("[", r"\p", r"\P"))):
                once += _TO_FOLD_CASE * len(
                    re.findall(r"\\[pP]", part) or re.findall(r"-(?:\\[xuU]|[^\x00-\u0fff])", part)
                )
    whole = _total([part for group in groups for part in group])
    return Pattern(once + whole.compiling, whole.per_character)


def _total(parts: list[Pattern]) -> Pattern:
    return Pattern(sum(part.compiling for part in parts), sum(part.per_character for part in parts))
