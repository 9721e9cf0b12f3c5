"""Erasing runs, by hand or when their retention is over, and legal holds."""

import secrets
import time
from datetime import timedelta
from functools import partial

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.commands.write import write
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.evidence import erasure
from approvals.domain.records import PORTAL_STREAM, Erasure, LegalHold
from approvals.models.store import stored_state

_RETENTION_SECONDS = 30  # of work in one task, well within its timeout


def erase(caller: Caller, run_id: str, reason: str, *, dry_run: bool = False) -> list[str]:
    """Erase the run and those under it. Returns their ids, or none if it was erased before."""

    def rule(ctx: CommandContext) -> list[str]:
        if ctx.state.find(Erasure, run_id):
            access.require_administrator(ctx.state, caller)
            return []
        run = access.run_for(ctx.state, caller, run_id)
        access.require_administrator(ctx.state, caller)
        return erasure.erase(ctx, run, reason)

    # Runs in other trees read its `once` steps and tallies.
    return write(caller, rule, exclusive=True, dry_run=dry_run)[1]


def place_hold(caller: Caller, subject: str, reason: str) -> LegalHold:
    """`subject` is `run:ID`, `agent:NAME` or `portal:all`."""

    def rule(ctx: CommandContext) -> LegalHold:
        access.require_administrator(ctx.state, caller)
        return erasure.place_hold(ctx, new_hold_id(), subject, reason)

    return write(caller, rule, exclusive=True)[1]


def new_hold_id() -> str:
    return secrets.token_hex(4)


def lift_hold(caller: Caller, hold_id: str, reason: str) -> None:
    def rule(ctx: CommandContext) -> None:
        access.require_administrator(ctx.state, caller)
        erasure.lift_hold(ctx, hold_id, reason)

    write(caller, rule, exclusive=True)


def is_due() -> bool:
    return _expired().exists()


def erase_expired() -> None:
    """One tree at a time, so that other writers get their turn between them."""
    stop_at = time.monotonic() + _RETENTION_SECONDS
    for run_id in _expired().values_list("id", flat=True)[:5000]:
        if time.monotonic() > stop_at:
            return
        write(Caller(SYSTEM), partial(_erase_if_expired, run_id=run_id), exclusive=True)


def _erase_if_expired(ctx: CommandContext, run_id: str) -> None:
    # Asked again under the lock: the retention may have been lengthened, or a hold placed, meanwhile.
    if _expired().filter(id=run_id).exists():
        erasure.erase(ctx, ctx.state.run(run_id), "Its retention is over.")


def _expired() -> QuerySet[models.Run]:
    """The roots of trees that ended long enough ago, and of which nothing is held or still needs a person."""
    state = stored_state()
    retention, held = state.portal().audit.retention, [hold.subject for hold in state.legal_holds()]
    if retention is None or PORTAL_STREAM in held:
        return models.Run.objects.none()
    cutoff = timezone.now() - timedelta(seconds=retention)
    names = [subject.partition(":") for subject in held]
    kept = (
        Q(active=True)
        | Q(ended_at__gt=cutoff)
        | ~Q(unknown=())
        | Q(id__in=[name for kind, _, name in names if kind == "run"])
        | Q(agent__in=[name for kind, _, name in names if kind == "agent"])
    )
    return (
        models.Run.objects.filter(parent=None, active=False, ended_at__lte=cutoff)
        .exclude(Exists(models.Run.objects.filter(kept, root=OuterRef("pk"))))
        .exclude(Exists(models.Escalation.objects.filter(run__root=OuterRef("pk"), status="open")))
        .order_by("ended_at")
    )
