"""Checking the database: the log, and that the projections equal the fold. On a schedule, a failure is an alarm."""

import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import islice

from django.db import Error, connection
from django.db.models import Q
from django.utils import timezone
from msgspec import DecodeError

from approvals import models
from approvals.access import Caller
from approvals.commands import locks, outages, outbox
from approvals.commands.write import note
from approvals.domain import events
from approvals.domain.context import SYSTEM
from approvals.domain.records import PORTAL_STREAM, AuditSettings, Destination, Person
from approvals.models import replay
from approvals.models.bookkeeping import Notice
from approvals.models.store import stored_state
from audit import inspection, keys, sealing
from audit.models import Verification
from audit.rows import snapshot
from audit.verifier.faults import Fault, quoted
from audit.verifier.keyring import Keyring
from audit.verifier.notes import Checkpoint
from audit.verifier.progress import Progress, silent
from audit.verifier.stamps import Stamps

logger = logging.getLogger(__name__)

# If its worker dies, a verification is due again when the lease is over.
LEASE = timedelta(seconds=60)
_LONGEST_PROBLEM = 500
_STREAMS_AT_ONCE = 20  # each is held in memory whole


def check(
    key: Keyring, kept: Sequence[Checkpoint] = (), progress: Progress = silent, stamps: Stamps | None = None
) -> inspection.Counts:
    """Raises a Fault at the first thing that is wrong."""
    with reading("The log"):
        counts = inspection.check(key, kept, progress, stamps)
        streams, done = iter(inspection.streams()), 0
        while batch := list(islice(streams, _STREAMS_AT_ONCE)):
            progress("streams against their rows", done)
            try:
                _check_rows(*batch)
            except Fault:
                for stream in batch:  # to name it
                    _check_rows(stream)
                raise
            done += len(batch)
        if stray := next(replay.strays(), None):
            raise Fault(f"{_plain(stray)}.")
        if gone := inspection.missing():  # last, since what was changed without them matters more
            raise Fault(f"The entries hold, but triggers that guard them are missing or disabled: {', '.join(gone)}.")
    return counts


def _check_rows(*streams: str) -> None:
    named = ", ".join(map(quoted, streams))
    with reading(f"The stream {named}"), snapshot():
        if found := next(replay.discrepancies(*streams), None):
            raise Fault(f"The rows of {named} are not what its entries say. {_plain(found)}.")


def request() -> None:
    Verification.objects.update_or_create(id=1, defaults={"requested_at": timezone.now()})


def request_unless_known() -> bool:
    """For whoever comes across damage. Returns whether it is news."""
    known = Verification.objects.filter(~Q(problem="") | Q(requested_at__isnull=False)).exists()
    if not known:
        request()
    return not known


def take_if_due() -> bool:
    """Lease the verification that is due, so that no other worker runs it meanwhile."""
    now, last = timezone.now(), Verification.objects.get_or_create(id=1)[0]
    every = timedelta(seconds=_settings().verify_every)
    if last.leased_until and now < last.leased_until < now + 2 * LEASE:
        return False
    if not last.requested_at and last.finished_at and abs(now - last.finished_at) < every:
        return False
    unchanged = Verification.objects.filter(leased_until=last.leased_until, finished_at=last.finished_at)
    return bool(unchanged.update(leased_until=now + LEASE))


def renew() -> None:
    now = timezone.now()
    ending = Verification.objects.filter(leased_until__lt=now + LEASE / 2)
    if ending.exists():
        ending.update(leased_until=now + LEASE)


def give_back() -> None:
    Verification.objects.update(leased_until=None)


def run() -> None:
    started = timezone.now()
    try:
        size = check(inspection.trusted_key()).sealed
        sealing.seal(seconds=0)  # a log that cannot be sealed is an alarm too
    except (Fault, keys.CannotSign) as fault:
        record(started, problem=str(fault))
    else:
        record(started, size=size)


def record(started: datetime, *, size: int | None = None, problem: str = "") -> None:
    """Only a change of result is told and journalled, so an idle log does not grow by being verified."""
    problem = _plain(problem)
    with locks.writing(exclusive=False):
        before = Verification.objects.select_for_update().get_or_create(id=1)[0]
        again = before.requested_at if before.requested_at and before.requested_at > started else None
        Verification(id=1, requested_at=again, finished_at=timezone.now(), size=size, problem=problem).save()
        if problem == before.problem:
            return
        if problem:
            logger.error("The log failed its verification: %s", problem)
            _raise_alarm(problem)
    event = events.LogVerificationFailed(problem) if problem else events.LogVerificationPassed(size or 0)
    try:
        note(Caller(SYSTEM), PORTAL_STREAM, event)
    except Exception as error:  # the portal's own stream may be what is damaged, and the alarm stands anyway
        logger.error("Could not journal the result of the verification: %r", error)


def _raise_alarm(problem: str) -> None:
    readers = models.Person.objects.filter(Q(is_administrator=True) | Q(is_auditor=True), is_active=True)
    destinations = list(_settings().notify)
    for username, email in readers.values_list("username", "email"):
        try:
            destinations += stored_state().get(Person, username).all_destinations
        except DecodeError:
            destinations += [Destination.email(email)] if email else []
    outbox.queue(Notice(type="log.verification_failed", time=timezone.now(), message=problem), destinations)


def _settings() -> AuditSettings:
    """A damaged row must not silence the alarm about it."""
    try:
        return stored_state().portal().audit
    except DecodeError:
        return AuditSettings()


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Damage can break whatever reads it. Only an outage says nothing about the data."""
    try:
        yield
    except (Fault, BrokenPipeError):
        raise
    except Exception as error:
        if outages.is_outage(error) and not _is_damage(error.__cause__):
            raise
        if isinstance(error, Error) and (connection.connection is None or not connection.is_usable()):
            raise
        raise Fault(f"{what} cannot be read: {type(error).__name__}: {_plain(str(error))}") from error


def _is_damage(cause: BaseException | None) -> bool:
    """Drivers class these with outages: SQLite's missing table or column or bad text, and PostgreSQL's missing file."""
    if isinstance(cause, sqlite3.Error):
        return getattr(cause, "sqlite_errorcode", sqlite3.SQLITE_ERROR) == sqlite3.SQLITE_ERROR
    return getattr(cause, "sqlstate", None) == "58P01"


def _plain(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_PROBLEM])
