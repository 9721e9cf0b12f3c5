"""An order to stop, as a run, an agent or the portal holds it."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from audit.format import Actor


class Pause(Struct, frozen=True, kw_only=True):
    """`source` is the stream it was placed on, which is also the only place where it can be lifted.

    Each run that it reaches from above holds a copy, with the `seq` of that run's own entry.
    """

    source: str
    by: Actor
    reason: str
    at: datetime
    grace_until: datetime
    seq: int
    force: bool = False  # it also cuts open prohibited interruptions
    source_seq: int = 0  # of a copy: the original's seq, which 0.1.0 did not record
    reached_at: datetime | None = None  # of a copy: when it was made

    @property
    def id(self) -> str:
        """The same for the original and its copies, except those that 0.1.0 made."""
        return f"{self.source}#{self.source_seq or self.seq}@{self.at.isoformat()}"

    def is_copy_of(self, original: "Pause") -> bool:
        if self.source_seq:
            return (self.source, self.source_seq) == (original.source, original.seq)
        return (self.source, self.by, self.reason) == (original.source, original.by, original.reason)


class Resumption(Struct, frozen=True, kw_only=True):
    """The latest lifting of a source's pauses, for the runs that have yet to hear of it."""

    by: Actor
    reason: str
    seq: int


def grace_end(pauses: Iterable[Pause], now: datetime) -> datetime | None:
    """When these pauses start to hold at every step, unless they do already."""
    earliest = min((pause.grace_until for pause in pauses), default=now)
    return earliest if earliest > now else None
