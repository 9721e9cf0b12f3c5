"""Rules that would allow the parts of calls that no rule covers."""

import re
from collections import Counter
from itertools import takewhile
from typing import Any, NamedTuple

from msgspec.structs import replace

from approvals import masking
from approvals.domain.policy import Rule
from approvals.domain.policy.matchers import SqlTest, UrlTest
from approvals.domain.reading.commands import is_usual
from approvals.domain.reading.parts import Command, Part, Sql, Url, Variable
from audit import jsontext

_PLAIN = re.compile(r"[\w./:@+-]{1,80}")  # with no sign that a pattern would give a meaning to
_MOST_WORDS, _LONGEST_WORD = 20, 80


class Proposal(NamedTuple):
    rule: Rule
    calls: int


def label_of(part: Part) -> str:
    match facts := part.facts:
        case Command():
            first = facts.args[: min([2, *facts.after_flags])]
            is_script = re.fullmatch(r"python[\d.]*|node|ruby|perl|(ba|z)?sh", facts.program)
            words = first[:1] if is_script else takewhile(re.compile(r"[a-z][a-z:-]+").fullmatch, first)
            return " ".join([facts.program if is_usual(facts.spelt) else facts.spelt, *words]).strip()
        case Sql():
            return " ".join([facts.kind, *facts.tables])
        case Url():
            return facts.host
        case Variable():
            return facts.name
    return ""


def rule_for(tool: str, part: Part, is_read: bool) -> Rule | None:
    """None for a path, where only a person can say which directory is meant, and for an agent's odd text."""
    label, tests = label_of(part), dict[str, Any]()
    if not all(map(_PLAIN.fullmatch, [tool, *label.split(" ")] if label else [tool])) or masking.text(label) != label:
        return None
    match facts := part.facts:
        case Command() if facts.known_args is None:
            tests = {"command": (label,)}
        case Sql():
            bounded = facts.bounded if facts.kind in ("update", "delete") else None
            tests = {"sql": SqlTest(kind=(facts.kind,), tables=facts.tables, bounded=bounded)}
        case Url():
            tests = {"url": UrlTest(scheme=(facts.scheme,), host=(facts.host,))}
        case Variable():
            tests = {"sets": (facts.name,)}
        case _ if part.argument or is_read:
            return None
    return Rule(name=f"allow {label or tool}"[:190], tool=tool, then="allow", **tests)


def narrowed(rule: Rule, parts: list[Part], taken: set[str]) -> Rule:
    """To the words that were seen, and under a name that is free."""
    name = next(
        name for count in range(1, len(taken) + 2) if (name := f"{rule.name} {count}".removesuffix(" 1")) not in taken
    )
    taken.add(name)
    if not rule.command:
        return replace(rule, name=name)
    seen, own = [part.facts for part in parts if isinstance(part.facts, Command)], rule.command[0].split()[1:]
    flags = tuple(sorted({flag for command in seen for flag in command.flags if _PLAIN.fullmatch(flag)}))
    if not any(command.values or len(command.args) > len(own) for command in seen):
        return replace(rule, name=name, only_flags=flags, only_args=())
    # Any word may be a program's own script or statement, as after `psql -c`.
    counts = Counter(word for command in seen for word in command.words if len(word) <= _LONGEST_WORD)
    words = [word for word, _ in counts.most_common(_MOST_WORDS) if word.isprintable() and masking.text(word) == word]
    return replace(rule, name=name, when=f"command.words.all(word, word in {jsontext.dumps(words)})")
