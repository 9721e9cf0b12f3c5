"""Finding credentials in text, by the rules of gitleaks and a few of our own. RE2 runs them in linear time."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

import re2

SECRET_NAME = "(?:passw(?:or)?d|secret|(?:api|access|private|secret)[_-]?key|(?:api|access|auth|refresh)[_-]?token)"
_WORD = r"[\w+/=.~-]"
_SHORTEST = 8
_OURS: list[dict[str, Any]] = [
    {"id": "agentpause-token", "regex": r"\bap_[0-9a-f]{12}_[0-9a-f]{64}", "keywords": ["ap_"]},
    {"id": "webhook-secret", "regex": r"\bwhsec_[\w+/=]{24,}", "keywords": ["whsec_"]},
    {"id": "api-key", "regex": r"\bsk-[a-z-]*[A-Z0-9][\w-]{19,}", "keywords": ["sk-"], "entropy": 3},
    {"id": "bearer-token", "regex": rf"(?i)\bbearer ({_WORD}{{16,}})", "keywords": ["bearer "], "entropy": 3},
    {"id": "url-password", "regex": r"://[\w.%+-]*:([\w.%+=~!*-]+)@", "keywords": ["://"]},
    {
        # In place of gitleaks' generic rule, which takes what follows any "key" and so would hide files' names.
        "id": "assigned-secret",
        "regex": rf"""(?i)(?:{SECRET_NAME}|token)\\?["']?(?:=|: ?| = )\\?["']?({_WORD}{{{_SHORTEST},}})""",
        "keywords": ["passw", "secret", "key", "token"],
        "entropy": 2.5,
    },
]
# What would let a shell run the next word, or write to it.
_OPERATOR_BEFORE = re.compile(rb"""(\|\||(?<!=)>|[\n`]|\S=\s)[\s'"]*\Z""")
_ONE_WORD = re.compile(rb"[\w+/=.~:@%!*-]+")
_LONG_WORD = re.compile(rb"[\w+/=.~-]{20,}")
_RANDOM_BITS = 4.1  # for each character. Names and paths have fewer


class Found(NamedTuple):
    """Where a credential is in the text's UTF-8."""

    start: int
    end: int
    kind: str


def find(text: bytes) -> list[Found]:
    """In order, and not overlapping."""
    if len(text) < _SHORTEST:
        return []
    keywords, rules = _rules()
    found = [one for index in keywords.Match(text) or () for one in _matches(rules[index], text)]
    apart: list[Found] = []
    for one in sorted(
        found, key=lambda one: (one.start, -one.end, one.kind in ("assigned-secret", "api-key"), one.kind)
    ):
        if not apart or one.start >= apart[-1].end:
            apart.append(one)
        elif one.end > apart[-1].end:
            apart[-1] = apart[-1]._replace(end=one.end)
    return apart


def is_one_word(text: str) -> bool:
    return _ONE_WORD.fullmatch(text.encode(errors="replace")) is not None


def _matches(rule: dict[str, Any], text: bytes) -> Iterator[Found]:
    for match in _compiled(rule["regex"]).finditer(text):
        group = rule.get("secretGroup") or next((at for at, part in enumerate(match.groups(), 1) if part), 0)
        start, end = match.span(group)
        if _entropy(text[start:end]) <= rule.get("entropy", 0):
            continue
        if not _ONE_WORD.fullmatch(text, start, end):
            # A key of many lines, or a command that is dressed as one. Whatever could be read stays in sight.
            words = _LONG_WORD.finditer(text, start, end)
            yield from (Found(*word.span(), rule["id"]) for word in words if _entropy(word[0]) > _RANDOM_BITS)
        elif not _OPERATOR_BEFORE.search(text, max(match.start(), start - 16), start):
            yield Found(start, end, rule["id"])


def _entropy(text: bytes) -> float:
    return -sum(count / len(text) * math.log2(count / len(text)) for count in Counter(text).values())


@cache
def _rules() -> tuple[Any, list[dict[str, Any]]]:
    """A set that tells in one pass which rules have their keywords in a text, and the rules."""
    file = Path(str(distribution("secretscreen").locate_file("secretscreen/gitleaks.toml")))
    theirs = tomllib.loads(file.read_text("utf-8"))["rules"]
    usable = (rule for rule in theirs if "regex" in rule and "path" not in rule and rule["id"] != "generic-api-key")
    rules, keywords = [*usable, *_OURS], re2.Set.SearchSet()
    for rule in rules:
        keywords.Add(f"(?i){'|'.join(map(re2.escape, rule['keywords']))}".encode())
    keywords.Compile()
    return keywords, rules


@cache
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern.encode(), options)
