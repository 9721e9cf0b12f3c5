"""People, agents and tokens."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from approvals.contract.policy import GROUP_PREFIX, Policy
from approvals.contract.state.record import Record
from audit.format import Actor

Role = Literal["approver", "auditor", "administrator"]
Scope = Literal["full", "read", "signal", "gateway"]
PORTAL = "all"
PORTAL_STREAM = f"portal:{PORTAL}"


class Pause(Struct, frozen=True, kw_only=True):
    """`source` is the stream it was placed on, which is also the only place where it can be lifted."""

    source: str
    by: Actor
    reason: str
    at: datetime
    grace_until: datetime
    seq: int


class Destination(Struct, frozen=True, kw_only=True):
    """Where notifications go. A URL is a secret, so the journal holds only its `id` and a `label`."""

    id: str
    kind: Literal["email", "apprise", "webhook"]
    label: str
    revision: str = ""  # changes with a webhook's secret
    arguments: bool = False  # whether notifications include a step's arguments

    @classmethod
    def email(cls, address: str, arguments: bool = False) -> "Destination":
        return cls(id=f"email:{address}", kind="email", label=address, arguments=arguments)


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

    @property
    def handles(self) -> tuple[str, ...]:
        """What a rule's `approvers` may call them."""
        return (self.username, *(GROUP_PREFIX + group for group in self.groups))

    @property
    def all_destinations(self) -> tuple[Destination, ...]:
        """Their email address counts as one, unless `notify` lists it with options of its own."""
        own = [Destination.email(self.email)] if self.email else []
        return tuple({destination.id: destination for destination in (*own, *self.notify)}.values())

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


class Budget(Struct, frozen=True, kw_only=True):
    """How many sleeps, and how many seconds of sleep: for each run, or for all together in any `per` seconds."""

    max_count: int | None = 10
    max_total: int | None = 7 * 86400
    per: int | None = None


class AgentSettings(Struct, frozen=True, kw_only=True):
    owner: str
    backups: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    delegates_to: tuple[str, ...] = ()
    requires_parent: bool = False
    escalation: EscalationTimes = EscalationTimes()
    limits: Limits = Limits()
    dormancy: Budget = Budget()
    notify: tuple[Destination, ...] = ()
    policy: Policy = Policy()


class Agent(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("name",)

    name: str
    seq: int
    settings: AgentSettings
    policy_version: int
    measures: dict[str, int] = {}  # for each that its totals have, the policy version since which it has been kept
    pause: Pause | None = None

    @property
    def owner(self) -> str:
        return self.settings.owner


class AuditSettings(Struct, frozen=True, kw_only=True):
    """Where checkpoints and alarms go, and times in seconds. With no `retention`, nothing is erased."""

    notify: tuple[Destination, ...] = ()
    checkpoint_every: int = 86400
    verify_every: int = 86400
    retention: int | None = None


class Portal(Record, frozen=True, kw_only=True):
    """What holds for every agent at once. There is one, whose id is PORTAL."""

    KEY_FIELDS = ("id",)

    id: str = PORTAL
    seq: int = 0
    pause: Pause | None = None
    audit: AuditSettings = AuditSettings()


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

    def works(self, now: datetime) -> bool:
        return self.revoked_at is None and (self.expires_at is None or now < self.expires_at)
