"""The events of people, agents, tokens and the portal, and their fold."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from approvals.domain.base import Event
from approvals.domain.records import (
    PORTAL_STREAM,
    Agent,
    AgentSettings,
    AuditSettings,
    Pause,
    Person,
    PersonSettings,
    Scope,
    Token,
)
from approvals.domain.runs.changes import resumption
from approvals.domain.state import State
from approvals.domain.team.account_events import VotesHeld, VotesReleased
from approvals.domain.team.preferences import Preferences
from approvals.domain.team.records import Wait
from audit.format import Draft


class PersonConfigured(Event, frozen=True):
    TYPE = "person.configured"
    settings: PersonSettings
    reason: str


class EmailChanged(Event, frozen=True):
    """Whoever reads the new address can reset the password, so an auditor must not have to compare two entries."""

    TYPE = "person.email_changed"
    before: str
    after: str


class PreferencesSet(Event, frozen=True):
    TYPE = "person.preferences_set"
    preferences: Preferences


class SlackLinked(Event, frozen=True):
    """`account` is WORKSPACE:USER, by Slack's ids."""

    TYPE = "person.slack_linked"
    account: str


class SlackUnlinked(Event, frozen=True):
    TYPE = "person.slack_unlinked"
    reason: str


class AgentConfigured(Event, frozen=True):
    TYPE = "agent.configured"
    settings: AgentSettings
    policy_version: int
    reason: str


class AgentRetired(Event, frozen=True):
    TYPE = "agent.retired"
    reason: str


class AgentReinstated(Event, frozen=True):
    TYPE = "agent.reinstated"
    reason: str


class AuditConfigured(Event, frozen=True):
    TYPE = "audit.configured"
    settings: AuditSettings
    reason: str


class TokenCreated(Event, frozen=True):
    TYPE = "token.created"
    secret_sha256: str
    agent: str | None
    person: str | None
    acts_for: str | None
    scope: Scope
    expires_at: datetime | None
    reason: str


class TokenRotated(Event, frozen=True):
    """It works until `expires_at`, so that its holder can change over to the `successor`."""

    TYPE = "token.rotated"
    successor: str
    expires_at: datetime
    reason: str


class TokenRevoked(Event, frozen=True):
    TYPE = "token.revoked"
    reason: str


class AgentPaused(Event, frozen=True):
    """With no `grace_until`, as 0.1.0 wrote it, it takes the place of any earlier pause."""

    TYPE = "agent.paused"
    reason: str
    grace_until: datetime | None = None
    force: bool = False


class AgentResumed(Event, frozen=True):
    """`lifted` has the seq of each pause."""

    TYPE = "agent.resumed"
    reason: str
    lifted: tuple[int, ...] = ()


class PortalPaused(AgentPaused, frozen=True):
    TYPE = "portal.paused"


class PortalResumed(AgentResumed, frozen=True):
    TYPE = "portal.resumed"


class TotalsIncomplete(Event, frozen=True):
    """New totals could not count the erased steps in their windows. By measure: when the last of those leaves."""

    TYPE = "agent.totals_incomplete"
    until: dict[str, datetime]


class GapOpened(Event, frozen=True):
    """The portal has forgotten what the agent did from `since`, if that time is known, until now."""

    TYPE = "agent.gap_opened"
    since: datetime | None


class GapReconciled(Event, frozen=True):
    TYPE = "agent.reconciled"
    reason: str


def fold_team(state: State, name: str, entry: Draft) -> None:
    match event := entry.data:
        case PersonConfigured(settings=settings):
            was = state.find(Person, name)
            leaves = was is not None and was.is_active and not settings.active
            in_portal = entry.actor.kind == "person" if leaves else was is not None and was.deactivated_in_portal
            state.put(
                Person(
                    username=name,
                    seq=entry.seq,
                    email=settings.email,
                    is_active=settings.active,
                    is_approver="approver" in settings.roles,
                    is_auditor="auditor" in settings.roles,
                    is_administrator="administrator" in settings.roles,
                    groups=settings.groups,
                    notify=settings.notify,
                    away=settings.away,
                    deactivations=was.deactivations + leaves if was else 0,
                    deactivated_in_portal=in_portal and not settings.active,
                    preferences=was.preferences if was else Preferences(),
                    slack=was.slack if was else None,
                    waits=was.waits if was else (),
                )
            )
        case VotesHeld():
            person = state.get(Person, name)
            waits = (*person.waits_at(entry.time), Wait(event.cause, event.by, event.until))
            state.change(person, seq=entry.seq, waits=waits)
        case VotesReleased():
            state.change(state.get(Person, name), seq=entry.seq, waits=())
        case PreferencesSet():
            state.change(state.get(Person, name), seq=entry.seq, preferences=event.preferences)
        case SlackLinked() | SlackUnlinked():
            account = event.account if isinstance(event, SlackLinked) else None
            state.change(state.get(Person, name), seq=entry.seq, slack=account)
        case AgentConfigured():
            before = state.find(Agent, name)
            kept = before.measures if before else {}
            measures = (rule.measure for rule in event.settings.policy.rules if rule.total)
            agent = before or Agent(name=name, seq=0, settings=event.settings, policy_version=0)
            state.put(
                replace(
                    agent,
                    seq=entry.seq,
                    settings=event.settings,
                    policy_version=event.policy_version,
                    measures={measure: kept.get(measure, event.policy_version) for measure in measures},
                )
            )
        case AgentRetired() | AgentReinstated():
            retired_at = entry.time if isinstance(event, AgentRetired) else None
            state.change(state.agent(name), seq=entry.seq, retired_at=retired_at)
        case TotalsIncomplete():
            agent = state.agent(name)
            still = {measure: until for measure, until in agent.incomplete_until.items() if until > entry.time}
            state.change(agent, seq=entry.seq, incomplete_until=still | event.until)
        case GapOpened():
            agent = state.agent(name)
            since = agent.gap_from if agent.gap_to else event.since
            state.change(agent, seq=entry.seq, gap_from=since, gap_to=entry.time)
        case GapReconciled():
            state.change(state.agent(name), seq=entry.seq, gap_from=None, gap_to=None)
        case TokenCreated():
            state.put(
                Token(
                    id=name,
                    seq=entry.seq,
                    secret_sha256=event.secret_sha256,
                    agent=event.agent,
                    person=event.person,
                    acts_for=event.acts_for,
                    scope=event.scope,
                    created_at=entry.time,
                    expires_at=event.expires_at,
                )
            )
        case TokenRotated():
            state.change(state.get(Token, name), seq=entry.seq, expires_at=event.expires_at, successor=event.successor)
        case TokenRevoked():
            state.change(state.get(Token, name), seq=entry.seq, revoked_at=entry.time)
        case AgentPaused() | AgentResumed():
            holder = state.portal() if entry.stream == PORTAL_STREAM else state.agent(name)
            state.put(replace(holder, seq=entry.seq, **_paused_or_resumed(holder.pauses, entry)))
        case AuditConfigured():
            state.put(replace(state.portal(), seq=entry.seq, audit=event.settings))
        # What is left is there for auditors, and changes no state.
        case _ if entry.stream == PORTAL_STREAM:
            state.put(replace(state.portal(), seq=entry.seq))
        case _:
            state.change(state.get(Person, name), seq=entry.seq)


def _paused_or_resumed(standing: tuple[Pause, ...], entry: Draft) -> dict[str, Any]:
    event = entry.data
    if isinstance(event, AgentResumed):
        return {"pauses": (), **resumption(entry)}
    pause = Pause(
        source=entry.stream,
        by=entry.actor,
        reason=event.reason,
        at=entry.time,
        grace_until=event.grace_until or entry.time,
        seq=entry.seq,
        force=event.force,
    )
    return {"pauses": (*standing, pause) if event.grace_until else (pause,)}
