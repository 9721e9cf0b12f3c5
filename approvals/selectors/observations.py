"""What an agent called while it was observed, what today's policy says of that, and rules that would allow the rest."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any, NamedTuple

from django.utils import timezone
from msgspec.structs import replace

from approvals import access, masking, models
from approvals.access import Caller
from approvals.domain.policy import DEFAULT_RULE, Match, Rule, judging
from approvals.domain.policy.matchers import SqlTest, UrlTest
from approvals.domain.policy.rules import Span
from approvals.domain.policy.trials import Rehearsal
from approvals.domain.reading.commands import is_usual
from approvals.domain.reading.parts import Command, Part, Sql, Url, Variable
from approvals.domain.records import Agent, Step
from approvals.domain.state import State
from approvals.domain.steps import situations
from approvals.models.store import as_partial_records, under

PERIOD, MOST_STEPS, _MOST_ROWS = timedelta(days=30), 2000, 100
_PLAIN = re.compile(r"[\w./:@+-]{1,80}")  # with no sign that a pattern would give a meaning to


@dataclass
class Row:
    """Calls of one tool, or with one kind of part, that get the same verdict."""

    tool: str
    part: str
    then: str
    calls: int = 0
    rules: dict[str, Match] = field(default_factory=dict)
    latest: Step | None = None


class Proposal(NamedTuple):
    rule: Rule
    calls: int


class Observations(NamedTuple):
    """`then` counts what was journalled at the time, and `now` what today's policy says."""

    steps: int
    since: datetime | None
    then: Counter[str]
    now: Counter[str]
    rows: list[Row]
    proposals: list[Proposal]


def of(state: State, caller: Caller, agent: Agent) -> Observations:
    found = access.of_visible_runs(state, caller, models.Step).filter(under(agent.name, "run"), would__isnull=False)
    latest = found.filter(proposed_at__gt=timezone.now() - PERIOD).order_by("-proposed_at")[:MOST_STEPS]
    steps: list[Step] = as_partial_records(latest, ("result", "error"))[::-1]
    rehearsal, now = Rehearsal(agent.name, agent.settings), Counter[str]()
    rows: dict[tuple[str, str, str], Row] = {}
    uncovered: dict[Rule, list[Part]] = defaultdict(list)
    for step in steps:
        call = situations.of(state, step, step.proposal.args, step.proposed_at)
        ruling, parts = rehearsal.rule_on(call), judging.parts_of(agent.settings.policy, call)
        rehearsal.count(step, lambda *granted: situations.of(state, *granted))
        now[ruling.then] += 1
        first = _parts_at(parts, ruling.rules[0]) if ruling.then != "allow" else [p for p in parts if not p.is_aside]
        key = call.tool, _label(first[0]) if first else "", ruling.then
        row = rows.setdefault(key, Row(*key))
        row.calls, row.latest = row.calls + 1, step
        row.rules |= {match.name: match for match in ruling.rules}
        for default in (match for match in ruling.rules if match.name == DEFAULT_RULE and match.then != "allow"):
            for part in (part for part in _parts_at(parts, default) if not part.is_aside):
                if rule := _rule_for(call.tool, part, bool(agent.settings.policy.readings(call.tool))):
                    uncovered[rule].append(part)
    taken = {rule.name for rule in agent.settings.policy.all_rules}
    proposals = [Proposal(_narrowed(rule, parts, taken), len(parts)) for rule, parts in uncovered.items()]
    return Observations(
        steps=len(steps),
        since=steps[0].proposed_at if steps else None,
        then=Counter(step.would or "" for step in steps),
        now=now,
        rows=sorted(rows.values(), key=lambda row: (row.then == "allow", -row.calls))[:_MOST_ROWS],
        proposals=sorted(proposals, key=lambda proposal: -proposal.calls)[:_MOST_ROWS],
    )


def _parts_at(parts: list[Part], match: Match) -> list[Part]:
    return [part for part in parts if Span(part.argument, part.start, part.end) in match.parts] or parts[:1]


def _label(part: Part) -> str:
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


def _rule_for(tool: str, part: Part, is_read: bool) -> Rule | None:
    """None for a path, where only a person can say which directory is meant, and for an agent's odd text."""
    label, tests = _label(part), dict[str, Any]()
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


def _narrowed(rule: Rule, parts: list[Part], taken: set[str]) -> Rule:
    """To the flags that were seen, and under a name that is free."""
    name = next(
        name for count in range(1, len(taken) + 2) if (name := f"{rule.name} {count}".removesuffix(" 1")) not in taken
    )
    taken.add(name)
    flags = {flag for part in parts if isinstance(part.facts, Command) for flag in part.facts.flags}
    return replace(rule, name=name, only_flags=tuple(sorted(filter(_PLAIN.fullmatch, flags))) if rule.command else None)
