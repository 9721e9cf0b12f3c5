"""Trying an agent's settings on calls without running them: a sample, or the steps of its past."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from msgspec import Struct

from approvals.domain import policy
from approvals.domain.approvals.authority import NOT_PERMITTED
from approvals.domain.policy import Effect, Match, Rule, Situation, totals
from approvals.domain.policy.conditions import Unreadable
from approvals.domain.policy.measures import EXACT
from approvals.domain.records import AgentSettings, Step


class Ruling(Struct, frozen=True):
    """What one agent's permissions and policy say. `rules` are those that decide it."""

    then: Effect
    rules: tuple[Match, ...]
    overruled: tuple[Match, ...] = ()

    @property
    def demands(self) -> frozenset[tuple[frozenset[str], int]]:
        """Whose votes it takes. A rule that another one implies adds nothing."""
        asked = {(frozenset(rule.approvers), rule.quorum) for rule in self.rules if rule.then == "ask"}
        return frozenset((who, votes) for who, votes in asked if not any(w == who and v > votes for w, v in asked))

    def __str__(self) -> str:
        return f"{self.then} ({', '.join(rule.name.strip('()') for rule in self.rules)})"


class Difference(Struct, frozen=True):
    step: Step
    now: Ruling
    draft: Ruling


Describe = Callable[[Step, Any, datetime], Situation]


def ruling(settings: AgentSettings, agent: str, call: Situation, reckon: policy.Reckon) -> Ruling:
    """As if everything were enforced, also what is only observed."""
    if not policy.names_tool(settings.tools, call.tool):
        return Ruling("deny", (Match(agent=agent, name=NOT_PERMITTED, then="deny"),))
    found = policy.matches(settings.policy, agent, call, reckon, settings.policy.binding_rules)
    then = policy.strictest(found)
    return Ruling(then, tuple(m for m in found if m.then == then), tuple(m for m in found if m.then != then))


class Rehearsal:
    """One version of an agent's settings, with the totals that it would have kept."""

    def __init__(self, agent: str, settings: AgentSettings) -> None:
        self._agent = agent
        self._settings = settings
        self._windows: dict[tuple[str, str], _Window] = defaultdict(_Window)

    def rule_on(self, call: Situation) -> Ruling:
        def reckon(rule: Rule, group: str, amount: Decimal) -> Decimal:
            return EXACT.add(self._windows[rule.measure, group].total(call.now), amount)

        return ruling(self._settings, self._agent, call, reckon)

    def count(self, step: Step, describe: Describe) -> None:
        if step.granted_at and step.counted_attempts:
            own, call = self._settings.policy, describe(step, step.args, step.granted_at)
            for name, (rule, amount) in policy.shares(own, own.rules, call).items():
                assert rule.total is not None
                self._windows[name].add(amount, rule.total.leaves_at(call.now))


class _Window:
    def __init__(self) -> None:
        self._amounts: deque[tuple[datetime, Decimal]] = deque()
        self._sum = Decimal(0)
        self._unreadable_until: datetime | None = None

    def add(self, amount: Decimal | None, until: datetime) -> None:
        if amount is None:
            self._unreadable_until = until
        else:
            self._amounts.append((until, amount))
            self._sum = EXACT.add(self._sum, amount)

    def total(self, now: datetime) -> Decimal:
        if self._unreadable_until and self._unreadable_until > now:
            raise Unreadable(totals.UNREADABLE_EARLIER)
        while self._amounts and self._amounts[0][0] <= now:
            self._sum = EXACT.subtract(self._sum, self._amounts.popleft()[1])
        return self._sum


def differences(
    now: Rehearsal, draft: Rehearsal, proposed: Iterable[Step], granted: Iterable[Step], describe: Describe
) -> Iterator[Difference]:
    """Each in its order in time. Totals count what was really granted, whatever the draft would have said."""
    grants = iter(granted)
    upcoming = next(grants, None)
    for step in proposed:
        # A step that went at once was granted at the moment of its proposal, and must not be counted against itself.
        while upcoming and upcoming.granted_at and upcoming.granted_at < step.proposed_at:
            now.count(upcoming, describe)
            draft.count(upcoming, describe)
            upcoming = next(grants, None)
        call = describe(step, step.proposal.args, step.proposed_at)
        before, after = now.rule_on(call), draft.rule_on(call)
        if (before.then, before.demands) != (after.then, after.demands):
            yield Difference(step, before, after)
