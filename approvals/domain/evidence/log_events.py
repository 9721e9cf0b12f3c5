"""What is done with the log itself."""

from datetime import datetime
from typing import Literal

from approvals.domain.base import Event


class LogExported(Event, frozen=True):
    """`selection` says which part: a receipt's run, a report's filters, or a pack's period."""

    TYPE = "log.exported"
    form: Literal["export", "receipt", "report", "pack"]
    selection: dict[str, str]


class LogVerificationFailed(Event, frozen=True):
    """A scheduled verification found something other than what the one before it found."""

    TYPE = "log.verification_failed"
    problem: str


class LogVerificationPassed(Event, frozen=True):
    """The first to pass after a failure. `size` is how many sealed entries it checked."""

    TYPE = "log.verification_passed"
    size: int


class PortalRestored(Event, frozen=True):
    """The log's first `entries` came from a backup. Unless the portal only `moved`, later ones may have been lost."""

    TYPE = "portal.restored"
    backed_up_at: datetime
    entries: int
    moved: bool


class PortalRolledBack(Event, frozen=True):
    """It was shown something that it signed and no longer holds. `since` is the time of its copy, if known."""

    TYPE = "portal.rolled_back"
    shown_by: Literal["agent", "checkpoint"]
    since: datetime | None


class LogKeyReplaced(Event, frozen=True):
    """The portal was restored without the key that had signed its log. Both are verifier keys."""

    TYPE = "log.key_replaced"
    previous: str
    key: str


class LogKeyRotated(Event, frozen=True):
    """Both keys sign `handover`. With `leaked_after`, no earlier key is trusted for more entries than that."""

    TYPE = "log.key_rotated"
    previous: str
    key: str
    handover: str
    leaked_after: int | None
    reason: str
