"""An order to stop, as a run, an agent or the portal holds it."""

from datetime import datetime

from msgspec import Struct

from audit.format import Actor


class Pause(Struct, frozen=True, kw_only=True):
    """`source` is the stream it was placed on, which is also the only place where it can be lifted."""

    source: str
    by: Actor
    reason: str
    at: datetime
    grace_until: datetime
    seq: int
