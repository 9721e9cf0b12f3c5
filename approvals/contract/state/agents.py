"""Agents and their settings."""

from datetime import datetime

from msgspec import Struct

from approvals.contract.policy import Policy
from approvals.contract.state.destinations import Destination
from approvals.contract.state.pauses import Pause, Resumption
from approvals.contract.state.record import Record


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


class AgentSettings(Struct, frozen=True, kw_only=True):
    owner: str
    backups: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    delegates_to: tuple[str, ...] = ()
    requires_parent: bool = False
    escalation: EscalationTimes = EscalationTimes()
    limits: Limits = Limits()
    quotas: Quotas = Quotas()
    dormancy: Budget = DEFAULT_BUDGET
    secret_fields: tuple[str, ...] = ()
    notify: tuple[Destination, ...] = ()
    policy: Policy = Policy()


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

    @property
    def owner(self) -> str:
        return self.settings.owner

    @property
    def stream(self) -> str:
        return f"agent:{self.name}"

    @property
    def paused(self) -> bool:
        return bool(self.pauses)
