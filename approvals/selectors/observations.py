"""What an agent called while it was observed, what today's policy says of that, and rules that would allow the rest."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.domain.policy import DEFAULT_RULE, Match, Rule, judging
from approvals.domain.policy.rules import Span
from approvals.domain.policy.trials import Rehearsal
from approvals.domain.reading.parts import Part
from approvals.domain.records import Agent, Step
from approvals.domain.state import State
from approvals.domain.steps import situations
from approvals.models.store import as_partial_records, under
from approvals.selectors.proposals import Proposal, label_of, narrowed, rule_for

PERIOD, MOST_STEPS, _MOST_ROWS = timedelta(days=30), 2000, 100


@dataclass
class Row:
    """Calls of one tool, or with one kind of part, that get the same verdict."""

    tool: str
    part: str
    then: str
    calls: int = 0
    rules: dict[str, Match] = field(default_factory=dict)
    latest: Step | None = None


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
    rows: dict[tuple[str, ...], Row] = {}
    uncovered: dict[Rule, list[Part]] = defaultdict(list)
    for step in steps:
        call = situations.of(state, step, step.proposal.args, step.proposed_at)
        ruling, parts = rehearsal.rule_on(call), judging.parts_of(agent.settings.policy, call)
        rehearsal.count(step, lambda *granted: situations.of(state, *granted))
        now[ruling.then] += 1
        first = _parts_at(parts, ruling.rules[0]) if ruling.then != "allow" else [p for p in parts if not p.is_aside]
        key = call.tool, label_of(first[0]) if first else "", ruling.then
        # A path has no label, so only the rule tells reading `.env` from writing to `/tmp`.
        rule_name = "" if key[1] or ruling.then == "allow" else ruling.rules[0].name
        row = rows.setdefault((*key, rule_name), Row(*key))
        row.calls, row.latest = row.calls + 1, step
        row.rules |= {match.name: match for match in ruling.rules}
        for default in (match for match in ruling.rules if match.name == DEFAULT_RULE and match.then != "allow"):
            for part in (part for part in _parts_at(parts, default) if not part.is_aside):
                if rule := rule_for(call.tool, part, bool(agent.settings.policy.readings(call.tool))):
                    uncovered[rule].append(part)
    taken = {rule.name for rule in agent.settings.policy.all_rules}
    proposals = [Proposal(narrowed(rule, parts, taken), len(parts)) for rule, parts in uncovered.items()]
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
