"""What a portal does on finding itself on an earlier copy of its data: restored from a backup, or copied back."""

import logging
from datetime import datetime

from django.apps import apps
from django.core import signing

from approvals import access, models
from approvals.access import Caller
from approvals.commands import locks
from approvals.commands.erasure import new_hold_id
from approvals.commands.write import write
from approvals.domain import events
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.evidence import restores
from approvals.domain.evidence.restores import Precautions, Setback
from approvals.domain.records import Run, Step
from audit.models import Entry, SentCheckpoint
from audit.statements import Prepared

logger = logging.getLogger(__name__)
_SALT = "agentpause.seen"
_entry_written = Prepared(
    lambda stream, seq, time: (
        Entry.objects.filter(stream=stream, seq__lte=seq, time=time).order_by("-seq").values_list("seq")[:1]
    )
)


def note_restore(caller: Caller, setback: Setback) -> Precautions:
    def rule(ctx: CommandContext) -> Precautions:
        access.require_administrator(ctx.state, caller)
        authors = models.Grant.objects.order_by("author").values_list("author", flat=True).distinct()
        if not (isinstance(setback, events.PortalRestored) and setback.moved):
            # Each invitation may have been used or withdrawn since. That app stands on this one.
            apps.get_model("signin", "Link").objects.all().delete()
            SentCheckpoint.objects.all().delete()  # so that whoever keeps them gets one that this log extends
        return restores.begin_again(ctx, setback, hold_id=new_hold_id(), grant_authors=authors)

    return write(caller, rule, exclusive=True)[1]


def mark_of_grant(run: Run, step: Step) -> str:
    """For the agent to send back. It is signed, or any token could have every agent paused."""
    assert step.granted_at is not None
    return signing.Signer(salt=_SALT).sign(f"{run.id} {run.seq} {step.granted_at.isoformat()}")


def check_mark(mark: str) -> None:
    """Act as after a restore, if the log no longer has the grant that an agent has seen."""
    try:
        run_id, seq, time = signing.Signer(salt=_SALT).unsign(mark).split()
    except signing.BadSignature:  # another portal's, or from before the secret key was changed
        return
    granted_at = datetime.fromisoformat(time)
    if _entry_written(f"run:{run_id}", int(seq), granted_at) or _knows_of_a_gap(granted_at):
        return
    last = Entry.objects.filter(time__lt=granted_at).order_by("-time").values_list("time", flat=True).first()
    _roll_back(events.PortalRolledBack("agent", last), granted_at)


def note_lost_checkpoint() -> bool:
    """For a checkpoint of its own that the log does not extend. Returns whether that is news.

    A checkpoint has no time. So once the log tells of a gap, any such one may be from the history that was lost then.
    """
    return _roll_back(events.PortalRolledBack("checkpoint", None), None)


def _roll_back(found: events.PortalRolledBack, at: datetime | None) -> bool:
    with locks.writing(exclusive=True):
        if _knows_of_a_gap(at):
            return False
        note_restore(Caller(SYSTEM), found)
    logger.error("This portal runs on an earlier copy of its data. Every agent is paused, as after a restore.")
    return True


def _knows_of_a_gap(after: datetime | None) -> bool:
    opened = Entry.objects.filter(type=events.GapOpened.TYPE)
    return (opened.filter(time__gt=after) if after else opened).exists()
