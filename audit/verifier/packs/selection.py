"""What a pack is about, and so which payloads it must hold."""

from datetime import datetime
from typing import NamedTuple, Self

MOST_SAMPLED = 1000
REQUESTS = ("step.proposed", "step.deduplicated")
OF_STEPS = frozenset(
    (
        *REQUESTS,
        *(f"step.{what}" for what in ("reopened", "denied", "granted", "reported", "settled")),
        *(f"approval.{what}" for what in ("requested", "voted", "approved", "covered", "denied", "steered")),
        *(f"approval.{what}" for what in ("answered", "expired", "withdrawn", "voided")),
        *("vote.voided", "lease.lapsed"),
    )
)
# A run of a chosen agent that has one of these in the period shows all of these that it has.
OF_RUNS = OF_STEPS | {
    *("run.opened", "pause.requested", "undo.requested"),
    *(f"run.{what}" for what in ("resumed", "aborted", "edited", "reassigned", "taken_over", "erased")),
}
_OF_AGENTS = {f"agent.{what}" for what in ("configured", "paused", "resumed", "retired", "reinstated", "reconciled")}
SETBACKS = ("portal.restored", "portal.rolled_back")
_OF_EVERYONE = {
    *("person.configured", "portal.paused", "portal.resumed"),
    *("log.key_rotated", "log.key_replaced", "log.verification_failed"),
}


class Selection(NamedTuple):
    """`until` is the first moment left out. With no `agents`, it is about all of them."""

    since: datetime
    until: datetime
    agents: tuple[str, ...] = ()
    sample: int = 0
    seed: str = ""

    @classmethod
    def read(cls, said: dict[str, str]) -> Self:
        """From the `selection` of a `log.exported` entry. Raises KeyError or ValueError."""
        since, until = (datetime.fromisoformat(said[name]) for name in ("from", "to"))
        agents, sample = tuple(said.get("agents", "").split()), int(said.get("sample", 0))
        if not (since.tzinfo and until.tzinfo and since < until and 0 <= sample <= MOST_SAMPLED):
            raise ValueError
        return cls(since, until, agents, sample, said.get("seed", ""))

    def holds(self, time: str) -> bool:
        return self.since <= datetime.fromisoformat(time) < self.until

    def is_about(self, agent: str) -> bool:
        return not self.agents or agent in self.agents

    def needs(self, stream: str, kind: str, time: str) -> bool:
        """For an entry outside a run. Earlier ones say what was in force, and a later restore may have lost a part."""
        if kind in _OF_EVERYONE or (kind in _OF_AGENTS and self.is_about(stream.removeprefix("agent:"))):
            return datetime.fromisoformat(time) < self.until
        return kind in SETBACKS
