"""When each notice to a person is released, and which are counted in a summary instead.

The first of a burst goes at once. Those that follow it to the same destination wait, for longer each time.
"""

import uuid
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from approvals import models
from approvals.commands import locks
from approvals.domain.records import Destination, Escalation, Person
from approvals.domain.state import State
from approvals.models.bookkeeping import STILL_OPEN, Notice
from approvals.models.store import stored_state

PAUSES = [timedelta(minutes=minutes) for minutes in (2, 10, 30, 60)]
_A_MOMENT = timedelta(seconds=2)
_NEVER_ARRIVED = ("dropped", "failed", "unsent")
Rows = QuerySet[models.Delivery]


def name(destination: Destination, kind: str | None = None) -> str:
    """Requests and their reminders are one burst. Any other kind of escalation is its own, and waits for no other."""
    return f"{'request' if kind in (None, 'unanswered') else kind} {destination.id}"


def release_due() -> None:
    unreleased = models.Delivery.objects.filter(due_at__isnull=False, burst__isnull=False, released_at=None)
    for burst in set(unreleased.filter(due_at__lte=timezone.now()).values_list("burst", flat=True)):
        with locks.writing(exclusive=False):
            locks.stream(f"burst:{burst}")
            _release(unreleased.filter(burst=burst).order_by("created_at", "id"), timezone.now())


def release_next_of(summary: models.Delivery) -> bool:
    """Sends the oldest that it counts in a message of its own. False if none is left."""
    with locks.writing(exclusive=False):
        locks.stream(f"burst:{summary.burst}")
        counted = summary.counted.filter(STILL_OPEN, state="summarised")
        if oldest := counted.order_by("created_at").first():
            rest = counted.filter(approval=oldest.approval_id) if oldest.approval_id else counted.none()
            rest.exclude(id=oldest.id).update(state="dropped", error="Its request was shown.")
            _rows([oldest]).update(state="pending", due_at=timezone.now(), released_at=timezone.now(), turn=None)
    return oldest is not None


def _release(unreleased: Rows, now: datetime) -> None:
    # These go on to be dropped, as is any delivery that is out of date.
    unreleased.exclude(id__in=unreleased.filter(STILL_OPEN)).update(state="pending", due_at=now, released_at=now)
    state = stored_state()
    due = [row for row in unreleased.filter(due_at__lte=now) if not _is_repeat(row) and _is_wanted(state, row, now)]
    if not due:
        return
    sent = models.Delivery.objects.filter(burst=due[0].burst, turn__isnull=False).exclude(state__in=_NEVER_ARRIVED)
    last = sent.order_by("-released_at", "-turn").first()  # the first and its summary may be released together
    if last and not (last.counted if last.is_summary else _rows([last])).filter(STILL_OPEN).exists():
        last = None  # whoever keeps up hears of each at once
    pause = PAUSES[min(last.turn or 0, len(PAUSES) - 1)] if last else timedelta()
    ends = last.released_at + pause if last and last.released_at else now
    if last and now < ends and _wait_or_join(due, last, ends, now):
        return
    goes_on = last and last.turn and now < ends + pause
    turn = (last.turn or 0) + 1 if last and goes_on else 0
    rows = [row for row in unreleased.all() if _is_wanted(state, row, now)]
    is_first = now >= ends and all(row.state == "pending" for row in rows)
    if is_first or (len(rows) == 1 and not (now < ends and _counts_live(rows[0]))):
        _rows(rows[:1]).update(state="pending", due_at=now, released_at=now, turn=turn)
        _release(unreleased, now)
        return
    summary = models.Delivery.objects.create(
        id=uuid.uuid4().hex,
        destination=rows[0].destination,
        type="summary",
        notice=Notice(type="summary", time=now),
        burst=rows[0].burst,
        turn=max(turn, 1),
        created_at=now,
        due_at=now,
        released_at=now,
    )
    _count_in(summary, rows)


def _counts_live(row: models.Delivery) -> bool:
    """A message in Slack can change, so its summary is posted at the start of a pause, and not at its end."""
    return row.destination.kind == "slack" and row.burst == name(row.destination)


def _wait_or_join(due: list[models.Delivery], last: models.Delivery, ends: datetime, now: datetime) -> bool:
    """For those that come during a pause. False if something must be sent now all the same."""
    if min(_latest(row, ends) for row in due) <= now:
        return False
    if _counts_live(due[0]) and not last.is_summary:
        return False
    if _counts_live(due[0]) and last.posted:
        _count_in(last, due)
    elif _counts_live(due[0]) or (last.state == "pending" and not last.error):
        _hold(due, now + _A_MOMENT)  # the last is on its way, and may yet be dropped
    else:
        for row in due:
            _hold([row], _latest(row, ends))
    return True


def _latest(row: models.Delivery, ends: datetime) -> datetime:
    """A pause takes at most half of the time that is left to decide."""
    expires_at = row.notice.expires_at
    return min(ends, row.created_at + (expires_at - row.created_at) / 2) if expires_at else ends


def _is_repeat(row: models.Delivery) -> bool:
    """Drops one that only says again, to someone who has another role too, what they have been told."""
    same = models.Delivery.objects.filter(
        run=row.run_id, burst=row.burst, approval=row.approval_id, escalation=row.escalation_id
    )
    earlier = same.filter(created_at__lt=row.created_at).exclude(state__in=_NEVER_ARRIVED)
    if is_repeat := any(one.notice.message == row.notice.message for one in earlier):
        _rows([row]).update(state="dropped", due_at=None, error="It had been told already.")
    return is_repeat


def _is_wanted(state: State, row: models.Delivery, now: datetime) -> bool:
    """Holds one back for its person's quiet hours or digest, unless it is an escalation that nobody else will hear."""

    def held_until(username: str) -> datetime | None:
        return state.get(Person, username).preferences.held_until(row.created_at, now)

    def hears_now(username: str) -> bool:
        person = state.get(Person, username)
        return person.is_active and bool(person.chosen_destinations) and not held_until(username)

    if not (until := row.person and held_until(row.person)):
        return True
    approval = state.approval(row.approval_id) if row.approval_id else None
    raised = state.get(Escalation, row.escalation_id) if row.escalation_id else None
    is_last_word = raised or (approval and not approval.escalation_level)  # a request that no reminder will follow
    if approval and approval.escalates_at:  # more people will be told then, and it is judged again
        until = min(until, max(approval.escalates_at, now) + _A_MOMENT) if raised else until
    elif is_last_word and not any(map(hears_now, raised.addressees if raised else row.notice.people)):
        return True
    _hold([row], until)
    return False


def _rows(rows: list[models.Delivery]) -> Rows:
    return models.Delivery.objects.filter(id__in=[row.id for row in rows])


def _hold(rows: list[models.Delivery], until: datetime) -> None:
    _rows(rows).update(state="held", due_at=until)


def _count_in(summary: models.Delivery, rows: list[models.Delivery]) -> None:
    _rows(rows).update(state="summarised", due_at=None, summary=summary)
