"""What holds for every agent at once."""

from msgspec import Struct

from approvals.contract.state.destinations import Destination
from approvals.contract.state.pauses import Pause, Resumption
from approvals.contract.state.record import Record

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
