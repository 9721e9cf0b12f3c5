"""What people, agents and tools may be called. Each raises ValueError, or returns the name."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from zoneinfo import available_timezones

from approvals.domain import policy
from approvals.domain.policy.tool_patterns import misspelling
from approvals.notify import destinations


@cache
def time_zones() -> list[str]:
    """Those that mean the same on every machine."""
    return sorted(available_timezones() - {"localtime", "Factory"})


def username(text: str) -> str:
    # Django's sign-in form normalises what is typed, so the stored name must be in the same form.
    name = unicodedata.normalize("NFKC", text)
    if not re.fullmatch(r"[\w.@+-]{1,150}", name):
        raise ValueError(f'"{text}" is not a username: use at most 150 letters, digits and . @ + - _')
    # A browser drops /./ and /../ from an address, which would hide the person's page.
    if not name.strip("."):
        raise ValueError(f'"{text}" is not a username: it needs more than dots.')
    return name


def group(text: str) -> str:
    """Wide enough for what identity providers send, such as `/Finance/Team leads`."""
    if not re.fullmatch(r"[\w./@+&-]+( [\w./@+&-]+)*", text) or len(text) > 150:
        raise ValueError(f'"{text}" is not a group\'s name: use at most 150 letters, digits, spaces and . / @ + & - _')
    return text


def approver(text: str) -> str:
    kind, colon, name = text.partition(":")
    if colon and kind.strip().lower() + colon == policy.GROUP_PREFIX:
        return policy.GROUP_PREFIX + group(name.strip())
    return username(text)


def rule(text: str) -> str:
    if text == policy.DEFAULT_RULE or text.startswith("(") or len(text) > 200:
        raise ValueError('A rule\'s name is at most 200 characters, is not "default", and does not start with (.')
    return text


def agent(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", text):
        raise ValueError(f'"{text}" is not an agent\'s name: use at most 100 ASCII letters, digits and . - _')
    return text


def field(text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,100}", text):
        raise ValueError(
            f'"{text}" is not one field\'s name. Give it alone, such as card_number: it counts at any depth.'
        )
    return text


def audience(text: str) -> str:
    if not re.fullmatch(r"[!-~]{1,255}", text):
        raise ValueError(f'"{text}" is not an audience: use a name or a URL, in ASCII and without spaces.')
    return text


def tool_pattern(text: str) -> str:
    # A deny rule for "refund, email" or for a name in curly quotes would silently match nothing.
    if len(text) > 255 or not text.isprintable() or re.search("[,;\u2018\u2019\u201c\u201d]", text):
        raise ValueError(f'"{text}" is not one tool\'s name or pattern.')
    if advice := misspelling(text):
        raise ValueError(advice)
    return text


def tool_patterns(text: str) -> tuple[str, ...]:
    """Coding agents' settings have `Edit|Write` for either."""
    return (tool_pattern(text),) if "(" in text else tuple(map(_alternative, re.split(r"\|(?![^[]*\])", text)))


def _alternative(text: str) -> str:
    if not text.strip():
        raise ValueError("A tool's name is missing beside a |.")
    return tool_pattern(text.strip())


def rule_tool(patterns: Iterable[str]) -> str | tuple[str, ...]:
    """One alone is stored as text, however it was written, so that its totals stay the same."""
    distinct = tuple(dict.fromkeys(patterns))
    return distinct[0] if len(distinct) == 1 else distinct


def email(text: str) -> str:
    return destinations.checked_email(text)
