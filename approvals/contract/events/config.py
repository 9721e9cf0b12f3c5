"""People, agents and tokens."""

from datetime import datetime

from approvals.contract.events.base import Event
from approvals.contract.state import AgentSettings, AuditSettings, PersonSettings, Scope


class PersonConfigured(Event, frozen=True):
    TYPE = "person.configured"
    settings: PersonSettings
    reason: str


class EmailChanged(Event, frozen=True):
    """Whoever reads the new address can reset the password, so an auditor must not have to compare two entries."""

    TYPE = "person.email_changed"
    before: str
    after: str


class AgentConfigured(Event, frozen=True):
    TYPE = "agent.configured"
    settings: AgentSettings
    policy_version: int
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
