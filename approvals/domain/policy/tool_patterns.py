"""Which tools a pattern names, and the patterns that people paste from elsewhere, which would name none."""

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache

_CALL = re.compile(r"(\w*[^\W_])\s*\((?![A-Z]\w*\|).*\)")  # Bash(git clean *), and not Web(Fetch|Search)
_GROUP = re.compile(r"([^(|)]*)\((?:\?:)?([^()]*)\)([^(|)?+{]*)")
_IN_BRACKETS = re.compile(r"\[[^]]+\]")
_REGULAR_EXPRESSION = re.compile(r"^\^|\$$|\\|\.\+|(^|_)\.\*|\.\*_")
# Elsewhere a dot before a star is a dot, as in stripe.*. These are the tools of coding agents, which have none.
_CODING_TOOLS = re.compile(r"(Bash|Edit|Multi|Notebook|Read|Task|Todo|Web|Write)[A-Za-z]*\.\*")


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def names_tool(patterns: Iterable[str], tool: str) -> bool:
    return any(_glob(pattern).match(tool) if is_glob(pattern) else pattern == tool for pattern in patterns)


@lru_cache(maxsize=4096)
def _glob(pattern: str) -> re.Pattern[str]:
    """`translate` makes an expression that does not backtrack from one star to another."""
    return re.compile(translate(pattern))


@lru_cache(maxsize=4096)
def misspelling(pattern: str) -> str | None:
    """What to write instead, if it is in another program's notation. A sign in square brackets is itself."""
    bare = _IN_BRACKETS.sub("x", pattern)
    if call := _CALL.fullmatch(bare):
        condition = 'when: args.command.startsWith("git clean")'
        return f'"{pattern}" names no tool. Write {call[1]}, with a condition such as {condition}.'
    if (
        re.search(r"[|()]|^mcp__(?!.*(__|[*?]))", bare)
        or _REGULAR_EXPRESSION.search(bare)
        or _CODING_TOOLS.fullmatch(bare)
    ):
        advice = " and ".join(meant(pattern)) or "a list of names, in which * stands for any letters"
        return f'"{pattern}" names no tool. Write {advice}.'
    return None


def meant(pattern: str) -> tuple[str, ...]:
    """For a misspelt pattern: all the tools that its author can have had in mind, or none if that is unclear."""
    if call := _CALL.fullmatch(pattern):
        return (call[1],)
    if re.fullmatch(r"mcp__(?!.*__)[\w-]+", pattern):
        return (f"{pattern}__*",)
    if group := _GROUP.fullmatch(pattern):
        pattern = "|".join(group[1] + choice + group[3] for choice in group[2].split("|"))
    names = [re.sub(r"\.[*+]", "*", re.sub(r"^\^|\$$|\\", "", name.strip())) for name in pattern.split("|")]
    return tuple(names) if all(name and not re.search("[()]", name) for name in names) else ()
