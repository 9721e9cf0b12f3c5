"""Agents and their settings."""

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
