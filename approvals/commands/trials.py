"""Trying a policy or a standing grant before it is saved. Nothing here writes."""

import itertools
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from msgspec.structs import replace

from approvals import access, models
from approvals.access import Caller
from approvals.commands.configuration import Applied
from approvals.domain import events
from approvals.domain.approvals import grants
from approvals.domain.context import CommandContext
from approvals.domain.policy import DEFAULT_RULE, Match, Policy, Situation, trials
from approvals.domain.policy.trials import Difference, Rehearsal, Ruling
from approvals.domain.records import AgentSettings, GrantTerms, Step
from approvals.domain.steps import situations
from approvals.domain.team.configuration import Configuration, configure
from approvals.models.store import as_records, stored_state, under

USUAL_PERIOD = timedelta(days=30)


@dataclass
class Replay:
    """`changes` counts every difference, by the effect now and under the draft. `examples` holds the latest."""

    steps: int
    since: datetime
    cut_short: bool
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: list[Difference] = field(default_factory=list)


def explain_call(caller: Caller, name: str, draft: Policy | None, call: Situation) -> tuple[Ruling, list[Match]]:
    """What the draft, or else the present policy, would say of this call now, and the rules that it overrules."""
    present = _settings_of(caller, name)
    settings = replace(present, policy=draft or present.policy)
    rehearsal, describe = Rehearsal(name, settings), _describer()
    for step in _granted(name, call.now, settings):
        rehearsal.count(step, describe)
    ruling = rehearsal.rule_on(call)
    return ruling, [match for match in ruling.overruled if match.name != DEFAULT_RULE]


def _describer() -> trials.Describe:
    """For many past steps. It forgets their runs now and then, so that they do not fill the memory."""
    calls, state = itertools.count(1), stored_state()

    def describe(step: Step, args: Any, at: datetime) -> Situation:
        nonlocal state
        state = state if next(calls) % 1000 else stored_state()
        return situations.of(state, step, args, at)

    return describe


def try_configuration(caller: Caller, configuration: Configuration) -> Applied:
    """Refuses what `apply` would refuse. It takes no lock, so trying drafts holds up no agent."""
    ctx = CommandContext(stored_state(), caller.actor, timezone.now())
    access.require_reader(ctx.state, caller)
    return Applied(configure(ctx, configuration, "A trial"), ctx.state)


def try_grant(caller: Caller, terms: GrantTerms, made_from: str) -> list[str]:
    """The tokens of the waiting requests that this grant would approve at once."""
    state = stored_state()
    access.agent_to_grant(state, caller, terms.agent)
    pending = models.Approval.objects.filter(status="pending", run__agent=terms.agent)
    asking = models.Step.objects.filter(state__in=["waiting", "ready"]).exclude(approval=None).values("run")
    for record in (*as_records(pending), *as_records(models.Run.objects.filter(active=True, id__in=asking))):
        state.put(record)
    ctx = CommandContext(state, caller.actor, timezone.now())
    grants.create(ctx, terms, made_from)
    return [draft.data.token for draft in ctx.drafts if isinstance(draft.data, events.ApprovalCovered)]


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
    for difference in trials.differences(
        Rehearsal(name, settings), Rehearsal(name, draft), proposed, granted, _describer()
    ):
        found.changes[difference.now.then, difference.draft.then] += 1
        latest.append(difference)
    found.examples = list(reversed(latest))
    return found


def _settings_of(caller: Caller, name: str) -> AgentSettings:
    state = stored_state()
    agent = access.agent_for(state, caller, name)
    # Its past includes runs that have since gone to other owners, so minding the agent is not enough.
    access.require_reader(state, caller)
    return agent.settings


def _granted(name: str, since: datetime, *versions: AgentSettings) -> Iterator[Step]:
    """The steps that the totals of these versions hold at any time from `since`."""
    windows = [rule.total.per for settings in versions for rule in settings.policy.rules if rule.total]
    if windows:
        steps = models.Step.objects.filter(under(name, "run"), granted_at__gt=since - timedelta(seconds=max(windows)))
        yield from (row.record for row in steps.order_by("granted_at", "id").iterator())
