"""Trying a policy before it is saved. Nothing here writes."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.contract import trials
from approvals.contract.state import AgentSettings, Step
from approvals.contract.trials import Difference, Rehearsal, Ruling
from approvals.models.store import stored_world, under

USUAL_PERIOD = timedelta(days=30)


@dataclass
class Replay:
    """`changes` counts every difference, by the effect now and under the draft. `examples` holds the latest."""

    steps: int
    since: datetime
    cut_short: bool
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: list[Difference] = field(default_factory=list)


def try_call(caller: Caller, name: str, draft: AgentSettings | None, tool: str, args: dict[str, Any]) -> Ruling:
    """What the draft, or else the present settings, would say of this call now."""
    settings = _settings_of(caller, name)
    rehearsal, now = Rehearsal(name, draft or settings), timezone.now()
    for step in _granted(name, now, draft or settings):
        rehearsal.count(step)
    return rehearsal.rule_on(tool, args, now)


def replay(
    caller: Caller, name: str, draft: AgentSettings, period: timedelta, *, most_steps: int, most_examples: int
) -> Replay:
    """Compare the draft with the present settings over the latest steps of the agent and its subagents."""
    settings, since = _settings_of(caller, name), timezone.now() - period
    steps = models.Step.objects.filter(under(name, "run"), proposed_at__gte=since).exclude(tool=None)
    beyond = steps.order_by("-proposed_at").values_list("proposed_at", flat=True)[most_steps : most_steps + 1].first()
    steps = steps.filter(proposed_at__gt=beyond) if beyond else steps
    found = Replay(steps.count(), beyond or since, beyond is not None)
    proposed = (row.record for row in steps.order_by("proposed_at", "id").iterator())
    granted = _granted(name, found.since, settings, draft)
    latest: deque[Difference] = deque(maxlen=most_examples)
    for difference in trials.differences(Rehearsal(name, settings), Rehearsal(name, draft), proposed, granted):
        found.changes[difference.now.then, difference.draft.then] += 1
        latest.append(difference)
    found.examples = list(reversed(latest))
    return found


def _settings_of(caller: Caller, name: str) -> AgentSettings:
    world = stored_world()
    agent = access.agent_for(world, caller, name)
    # Its past includes runs that have since gone to other owners, so minding the agent is not enough.
    access.require_reader(world, caller)
    return agent.settings


def _granted(name: str, since: datetime, *versions: AgentSettings) -> Iterator[Step]:
    """The steps that the totals of these versions hold at any time from `since`."""
    windows = [rule.total.per for settings in versions for rule in settings.policy.rules if rule.total]
    if windows:
        steps = models.Step.objects.filter(under(name, "run"), granted_at__gt=since - timedelta(seconds=max(windows)))
        yield from (row.record for row in steps.order_by("granted_at", "id").iterator())
