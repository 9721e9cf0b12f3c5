"""People, agents, their destinations and tokens, and what holds for the whole portal."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from approvals.domain.base import Record
from approvals.domain.control.records import Pause, Resumption
from approvals.domain.policy import GROUP_PREFIX, Policy, names_tool
from approvals.domain.team.preferences import Preferences

# What an agent's webhook can be told of.
EVENTS = {
    "approval.requested": "A new request",
    "escalation.raised": "An escalation",
    "approval.decided": "A decision, or a request that expired",
    "run.paused": "A pause of a run",
    "agent.paused": "A pause of the agent, or of every agent",
    "run.ended": "A run's end",
}
USUAL_EVENTS = ("approval.requested", "escalation.raised")


class Destination(Struct, frozen=True, kw_only=True):
    """Where notifications go. A URL is a secret, so the journal holds only its `id` and a `label`."""

    id: str
    kind: Literal["email", "apprise", "webhook", "slack"]
    label: str
    revision: str = ""  # changes with a webhook's secret
    arguments: bool = False  # whether notifications include a step's arguments
    events: tuple[str, ...] = ()  # if it has not the usual ones

    def wants(self, event: str) -> bool:
        return event in (self.events or USUAL_EVENTS)

    @classmethod
    def email(cls, address: str, arguments: bool = False) -> "Destination":
        return cls(id=f"email:{address}", kind="email", label=address, arguments=arguments)

    @classmethod
    def slack(cls, conversation: str, arguments: bool = False) -> "Destination":
        """`conversation` is the id of a channel, or of a user for direct messages."""
        return cls(id=f"slack:{conversation}", kind="slack", label=f"Slack {conversation}", arguments=arguments)


Role = Literal["approver", "auditor", "administrator"]


class Away(Struct, frozen=True, kw_only=True):
    stand_in: str
    until: datetime


class PersonSettings(Struct, frozen=True, kw_only=True):
    email: str = ""
    roles: tuple[Role, ...] = ()
    groups: tuple[str, ...] = ()
    active: bool = True
    notify: tuple[Destination, ...] = ()
    away: Away | None = None


Cause = Literal["second_factor", "start_over", "password", "invitation", "new_address", "new_factor"]
CAUSES: dict[Cause, str] = {
    "second_factor": "the account's second factor was reset",
    "start_over": "everything that the account signed in with was removed",
    "password": "someone else set the account's password",
    "invitation": "a new invitation was made for the account",
    "new_address": "the account was recovered through an email address that someone else had set",
    "new_factor": "a passkey or an authenticator app was added without proof of an earlier one",
}


class Wait(Struct, frozen=True):
    """The account may have changed hands. `by` names those who reset it."""

    cause: Cause
    by: tuple[str, ...]
    until: datetime

    @property
    def why(self) -> str:
        return CAUSES[self.cause]


class Person(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("username",)

    username: str
    seq: int
    email: str
    is_active: bool
    is_approver: bool
    is_auditor: bool
    is_administrator: bool
    groups: tuple[str, ...]
    notify: tuple[Destination, ...]
    away: Away | None
    deactivations: int = 0
    deactivated_in_portal: bool = False
    # These two are theirs alone to set, so they are no part of their settings.
    preferences: Preferences = Preferences()
    slack: str | None = None  # WORKSPACE:USER
    waits: tuple[Wait, ...] = ()

    def waits_at(self, now: datetime) -> tuple[Wait, ...]:
        return tuple(wait for wait in self.waits if now < wait.until)

    @property
    def stand_in(self) -> str | None:
        return self.away.stand_in if self.away else None

    @property
    def handles(self) -> tuple[str, ...]:
        """What a rule's `approvers` may call them."""
        return (self.username, *(GROUP_PREFIX + group for group in self.groups))

    @property
    def all_destinations(self) -> tuple[Destination, ...]:
        """Their email address counts as one, unless `notify` lists it with options of its own."""
        own = [Destination.email(self.email)] if self.email else []
        own += [Destination.slack(self.slack.partition(":")[2])] if self.slack else []
        return tuple({destination.id: destination for destination in (*own, *self.notify)}.values())

    @property
    def chosen_destinations(self) -> tuple[Destination, ...]:
        """If only muted ones are left for them to read, those are used again."""
        chosen = tuple(one for one in self.all_destinations if one.id not in self.preferences.muted)
        return chosen if any(one.kind != "webhook" for one in chosen) else self.all_destinations

    @property
    def settings(self) -> PersonSettings:
        held: dict[Role, bool] = {
            "administrator": self.is_administrator,
            "approver": self.is_approver,
            "auditor": self.is_auditor,
        }
        roles = tuple(role for role in held if held[role])
        return PersonSettings(
            email=self.email, roles=roles, groups=self.groups, active=self.is_active, notify=self.notify, away=self.away
        )


class EscalationTimes(Struct, frozen=True, kw_only=True):
    """Seconds between reminders of an unanswered approval, and until it expires."""

    after: int = 15 * 60
    expire: int = 24 * 3600


class Limits(Struct, frozen=True, kw_only=True):
    """The most seconds that a run may declare."""

    prohibited_interruption: int = 5 * 60
    lease: int = 3600
    heartbeat: int = 3600


class Quotas(Struct, frozen=True, kw_only=True):
    """The most that an agent may have open, and may store in a day."""

    open_runs: int = 20_000
    pending_approvals: int = 2000
    megabytes_a_day: int = 2000


class Budget(Struct, frozen=True, kw_only=True):
    """How many sleeps, and how many seconds of sleep, in a run's life or in any `per` seconds."""

    max_count: int | None = 10
    max_total: int | None = 7 * 86400
    per: int | None = None
    each_run: bool = False

    @property
    def is_shared(self) -> bool:
        """By all of the agent's runs."""
        return self.per is not None and not self.each_run


# A run that sleeps each night fits for ever. One that is nearly always asleep, or naps in a loop, does not.
DEFAULT_BUDGET = Budget(per=8 * 86400, each_run=True)


class SignedGrantTerms(Struct, frozen=True, kw_only=True):
    """A `go` for this tool carries a signed grant, which is good at the `audience` for `lifetime` seconds."""

    tool: str
    audience: str
    lifetime: int = 60


Mode = Literal["enforce", "observe"]


class AgentSettings(Struct, frozen=True, kw_only=True):
    owner: str
    mode: Mode = "enforce"
    backups: tuple[str, ...] = ()
    used_by: tuple[str, ...] = ()  # who may get themselves a token for it to act for them
    tools: tuple[str, ...] = ()
    delegates_to: tuple[str, ...] = ()
    requires_parent: bool = False
    escalation: EscalationTimes = EscalationTimes()
    limits: Limits = Limits()
    quotas: Quotas = Quotas()
    dormancy: Budget = DEFAULT_BUDGET
    secret_fields: tuple[str, ...] = ()
    signed_grants: tuple[SignedGrantTerms, ...] = ()
    slack_dm_arguments: bool = False  # whether direct messages in Slack include a step's arguments
    notify: tuple[Destination, ...] = ()
    policy: Policy = Policy()

    def signed_terms(self, tool: str) -> SignedGrantTerms | None:
        return next((terms for terms in self.signed_grants if names_tool([terms.tool], tool)), None)


class Agent(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("name",)

    name: str
    seq: int
    settings: AgentSettings
    policy_version: int
    measures: dict[str, int] = {}  # for each that its totals have, the policy version since which it has been kept
    incomplete_until: dict[str, datetime] = {}  # by measure, for a total whose window holds steps that it never counted
    # What it did between these times is forgotten, and its owner has yet to reconcile that.
    gap_from: datetime | None = None
    gap_to: datetime | None = None
    pauses: tuple[Pause, ...] = ()
    resumed: Resumption | None = None
    retired_at: datetime | None = None

    def may_be_used_by(self, person: Person) -> bool:
        return not {*self.settings.used_by}.isdisjoint(person.handles)

    @property
    def is_observed(self) -> bool:
        return self.settings.mode == "observe"

    @property
    def shares_totals(self) -> bool:
        return any(rule.total and rule.total.shared for rule in self.settings.policy.rules)

    @property
    def has_secret_fields(self) -> bool:
        return bool(self.settings.secret_fields)

    @property
    def owner(self) -> str:
        return self.settings.owner

    @property
    def stream(self) -> str:
        return f"agent:{self.name}"

    @property
    def paused(self) -> bool:
        return bool(self.pauses)


Scope = Literal["full", "read", "signal", "gateway"]


class Token(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("id",)

    id: str
    seq: int
    secret_sha256: str
    agent: str | None
    person: str | None
    acts_for: str | None
    scope: Scope
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None = None
    successor: str | None = None

    @property
    def is_self_issued(self) -> bool:
        """One that a person got by signing a terminal in takes its id from its secret. Any other's is random."""
        return self.secret_sha256.startswith(self.id)

    def works(self, now: datetime) -> bool:
        return self.revoked_at is None and (self.expires_at is None or now < self.expires_at)


PORTAL = "all"

PORTAL_STREAM = f"portal:{PORTAL}"


class AuditSettings(Struct, frozen=True, kw_only=True):
    """Where checkpoints and alarms go, and times in seconds. With no `retention`, nothing is erased."""

    notify: tuple[Destination, ...] = ()
    checkpoint_every: int = 86400
    verify_every: int = 86400
    retention: int | None = None


class Portal(Record, frozen=True, kw_only=True):
    """There is one, whose id is PORTAL."""

    KEY_FIELDS = ("id",)

    id: str = PORTAL
    seq: int = 0
    pauses: tuple[Pause, ...] = ()
    resumed: Resumption | None = None
    audit: AuditSettings = AuditSettings()

    @property
    def stream(self) -> str:
        return PORTAL_STREAM
