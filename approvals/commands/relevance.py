"""Whether a notification that was queued should still go, asked just before each try."""

from django.utils import timezone
from msgspec import DecodeError
from msgspec.structs import replace

from approvals import models
from approvals.domain.approvals import escalations
from approvals.domain.records import Agent, Destination, Person
from approvals.domain.state import State
from approvals.models.bookkeeping import STILL_OPEN, Notice
from approvals.models.store import as_records, stored_state

_ABOUT_THE_PORTAL = ("destination.tested", "log.checkpointed", "log.verification_failed")


class OutOfDate(Exception):
    """The message says why."""


def destination_now(delivery: models.Delivery) -> Destination:
    """As it is configured now. Raises OutOfDate, but not for a message in Slack, which must be brought up to date."""
    state, notices = stored_state(), [delivery.notice]
    queued: Destination = delivery.destination
    if delivery.is_summary and delivery.posted:
        return queued
    try:
        if delivery.is_summary:
            counted = delivery.counted.filter(STILL_OPEN).values_list("notice", flat=True)
            notices = list({(one.agent, one.people): one for one in counted}.values())
            if not notices:
                raise OutOfDate("All that it counted had been dealt with.")
        elif not delivery.posted:
            _require_news(state, delivery.notice)
        same = [one for notice in notices for one in _destinations(state, notice) if one.id == queued.id]
    except DecodeError:  # a damaged row must not silence the alarm about it
        same = [queued]
    if delivery.posted and not same:
        return replace(queued, arguments=False)
    if not same:
        raise OutOfDate("The destination was removed, or its person deactivated.")
    return max(same, key=lambda one: one.arguments)


def _require_news(state: State, notice: Notice) -> None:
    if notice.escalation and not models.Escalation.objects.filter(id=notice.escalation, status="open").exists():
        raise OutOfDate("It had been dealt with.")
    if notice.type == "approval.requested":
        pending = models.Approval.objects.filter(token=notice.approval or "", status="pending")
        if not pending.filter(expires_at__gt=timezone.now()).exists():
            raise OutOfDate("The request had been decided or withdrawn, or had expired.")
    if notice.kind == "unanswered" and escalations.is_stalled(state, state.run(notice.run or ""), timezone.now()):
        raise OutOfDate("Its run was paused, or its agent had no working token.")


def _destinations(state: State, notice: Notice) -> list[Destination]:
    people: list[Person]
    agents: list[Agent]
    active = models.Person.objects.filter(is_active=True)
    if notice.type in _ABOUT_THE_PORTAL:
        people, agents, own = as_records(active), state.agents(), state.portal().audit.notify
    else:
        people, own = as_records(active.filter(username__in=notice.people)), ()
        above = models.Ancestry.objects.filter(run=notice.run or "").values_list("ancestor__agent", flat=True)
        agents = [state.agent(name) for name in {notice.agent or "", *above}]
    in_dms = all(agent.settings.slack_dm_arguments for agent in agents)
    theirs = [one for person in people for one in person.all_destinations]
    theirs = [replace(one, arguments=in_dms) if one.kind == "slack" else one for one in theirs]
    return [*theirs, *(one for agent in agents for one in agent.settings.notify), *own]
