"""Taking evidence out of the log, which the log records, and how the log stands."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from django.conf import settings
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.commands import verification
from approvals.commands.write import note
from approvals.domain import events
from approvals.domain.records import PORTAL_STREAM, Erasure
from approvals.models.store import stored_state
from audit import export as lines
from audit import keys, sealing, stamping
from audit.models import Checkpoint, SentCheckpoint, Stamp, Unsealed, Verification

# What `export`, `receipt`, `checkpoint` and `verifier_key` raise when the log cannot be signed. Its text says why.
CannotSign = keys.CannotSign
_MOST_COUNTED = 10_000


class Sent(NamedTuple):
    size: int
    queued_at: datetime
    destinations: int
    arrived: int


class Verified(NamedTuple):
    """`problem` is empty if it passed, and then `size` is how many entries were sealed."""

    at: datetime
    size: int | None
    problem: str


class Outside(NamedTuple):
    """Where checkpoints go. `stamp_problem` is empty unless the last try for a time stamp failed."""

    has_destination: bool
    sent: Sent | None
    stamp: Stamp | None
    stamp_problem: str

    @property
    def reached(self) -> bool:
        return bool(self.stamp or (self.has_destination and self.sent and self.sent.arrived))


class Status(NamedTuple):
    """`unsealed` stops counting at 10,000. `verifying` holds from the request until the result."""

    sealed: int
    unsealed: int
    unsealed_since: datetime | None
    checkpoint: Checkpoint | None
    verifier_key: str | None
    rotations: int
    outside: Outside
    verified: Verified | None
    verifying: bool


def export(caller: Caller, *, payloads: bool = True) -> Iterator[bytes]:
    """The lines of the whole log, which include the entry for this export."""
    access.require_reader(stored_state(), caller)
    _note_taken(caller, "export", {} if payloads else {"payloads": "left out"})
    return lines.log(payloads=payloads)


def receipt(caller: Caller, run_id: str, *, payloads: bool = True, extending: Iterable[int] = ()) -> Iterator[bytes]:
    """Who could see an erased run is gone with it, so its receipt is for those who read everything."""
    state = stored_state()
    if state.find(Erasure, run_id):
        access.require_reader(state, caller)
    else:
        access.run_for(state, caller, run_id)
    _note_taken(caller, "receipt", {"run": run_id} | ({} if payloads else {"payloads": "left out"}))
    return lines.receipt(f"run:{run_id}", payloads=payloads, extending=extending)


def checkpoint(caller: Caller) -> str:
    """Seal the log, and return its signed note."""
    access.require_reader(stored_state(), caller)
    return sealing.seal().text


def verifier_key(caller: Caller) -> str:
    """The first key, and a line for each handover since."""
    access.require_reader(stored_state(), caller)
    keys.signer()
    return "\n".join([str(keys.first()), *keys.handovers()])


def note_report(caller: Caller, filters: Mapping[str, str]) -> None:
    access.require_reader(stored_state(), caller)
    note(caller, PORTAL_STREAM, events.LogExported("report", dict(filters)))


def request_verification(caller: Caller) -> None:
    """A worker starts it within seconds, and `status` shows the result."""
    access.require_reader(stored_state(), caller)
    verification.request()


def status(caller: Caller) -> Status:
    access.require_reader(stored_state(), caller)
    latest, waiting = Checkpoint.latest(), Unsealed.objects.order_by("entry_id")
    last = Verification.objects.first() or Verification()
    return Status(
        sealed=latest.size if latest else 0,
        unsealed=waiting[:_MOST_COUNTED].count(),
        unsealed_since=waiting.values_list("entry__time", flat=True).first(),
        checkpoint=latest,
        verifier_key=keys.first(),
        rotations=len(keys.handovers()),
        outside=outside(),
        verified=Verified(last.finished_at, last.size, last.problem) if last.finished_at else None,
        verifying=bool(last.requested_at or (last.leased_until and last.leased_until > timezone.now())),
    )


def outside() -> Outside:
    stamp = stamping.latest() if settings.AGENTPAUSE_TIMESTAMP_URL else None
    return Outside(bool(stored_state().portal().audit.notify), _sent(), stamp, stamping.problem())


def _sent() -> Sent | None:
    if (sent := SentCheckpoint.objects.first()) is None:
        return None
    arrived = models.Delivery.objects.filter(id__in=sent.deliveries.values(), state="sent").count()
    return Sent(sent.size, sent.queued_at, len(sent.deliveries), arrived)


def _note_taken(caller: Caller, form: Literal["export", "receipt"], selection: dict[str, str]) -> None:
    keys.signer()  # so that what this node must refuse is not journalled as taken
    note(caller, PORTAL_STREAM, events.LogExported(form, selection))
