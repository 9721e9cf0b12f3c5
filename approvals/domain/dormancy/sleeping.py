"""Sleeping on purpose, within a budget, and waking."""

from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import Struct

from approvals.domain import events
from approvals.domain.approvals import authority, escalations
from approvals.domain.approvals.records import topic
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.control import pauses
from approvals.domain.dormancy import budgets, obligations
from approvals.domain.records import EscalationKind, Extension, Obligation, Run, Signal, Sleep, SleepTerms
from approvals.domain.refusals import Conflict, InFlight, Invalid, RunEnded
from approvals.domain.state import State

SleepVerdict = Literal["dormant", "awake", "escalated", "paused", "ended"]
MAX_UNUSED_SIGNALS = 1000


class SleepRequest(Struct, frozen=True, kw_only=True):
    key: str
    terms: SleepTerms
    notes: Any = None
    obligations: tuple[Obligation, ...] = ()


def sleep(ctx: CommandContext, run: Run, request: SleepRequest) -> SleepVerdict:
    """The first request with a key fixes the sleep's terms."""
    known = ctx.state.find(Sleep, run.id, request.key)
    if known and known.state == "awake" and known.woken_by != "end":
        if run.released and run.may_act and not run.ending and not run.dormancy:
            ctx.record(run, events.SleepDelivered(known.key))
        return "awake"
    if run.ending:
        return "ended"
    if known and is_with_a_person(run, known):
        return "escalated"
    if known is None:
        _validate(ctx, run, request)
    if run.pauses:
        if not run.told_to_stop:
            ctx.record(run, events.PauseDelivered(None))
        return "paused"
    if known and known.state == "dormant":
        return "dormant"
    if run.dormancy:
        raise Conflict("already_dormant", "The run is in another sleep.", key=run.dormancy.key)
    if run.in_flight:
        raise InFlight
    if run.undo_queue:  # only 0.1.0 resumed a run that had any
        raise Conflict("in_flight", "Undos are queued. Run them first.")
    if known is None:
        promised = obligations.merged(run, request.obligations)
        run = ctx.record(run, events.SleepRequested(request.key, request.terms, request.notes, promised))
    return _begin(ctx, run, ctx.state.get(Sleep, run.id, request.key))


def is_with_a_person(run: Run, wanted: Sleep) -> bool:
    """It was refused, and nobody has resumed the run since."""
    return wanted.state == "escalated" and topic(_kind_of_refusal(wanted), wanted.key) in run.escalations


def objection_to(state: State, run: Run, wanted: Sleep, now: datetime) -> str | None:
    """What has become wrong with the sleep while the run was held."""
    if not authority.active(state, [wanted.terms.safety_contact]):
        return f"Its safety contact, {wanted.terms.safety_contact}, is no longer active."
    if abandoned := obligations.first_abandoned(
        state, run.obligations, now + timedelta(seconds=wanted.terms.max_seconds)
    ):
        return f'"{abandoned.what[:100]}" would now fall due before it wakes, and has no delegate.'
    return None


def _validate(ctx: CommandContext, run: Run, request: SleepRequest) -> None:
    """Refuses the agent's own mistakes. What a hold may have brought about goes to a person instead."""
    if not obligations.could_have_named(ctx.state, run, request.terms.safety_contact):
        raise Invalid("safety_contact", "The safety contact must be an active person.")
    wake_by = (run.opened_at if obligations.was_held(run) else ctx.now) + timedelta(seconds=request.terms.max_seconds)
    obligations.require_valid(ctx.state, request.obligations, wake_by, run)
    obligations.require_covered(ctx.state, obligations.merged(run, request.obligations), wake_by, run)


def _begin(ctx: CommandContext, run: Run, wanted: Sleep) -> SleepVerdict:
    if signal_key := next((key for key, name in run.signals.items() if name == wanted.terms.signal), None):
        ctx.record(run, events.SleepEnded(wanted.key, "signal", signal=signal_key), SYSTEM)
        return "awake"
    is_covered = budgets.balance(ctx.state, run, ctx.now).covers(wanted.terms.max_seconds)
    objection = objection_to(ctx.state, run, wanted, ctx.now) if is_covered else None
    if is_covered and not objection:
        ctx.record(run, events.SleepStarted(wanted.key, ctx.now + timedelta(seconds=wanted.terms.max_seconds)))
        return "dormant"
    if wanted.state == "escalated" and (wanted.objection or not objection):  # a person has seen why, and resumed
        ctx.record(run, events.SleepEnded(wanted.key, "budget"), SYSTEM)
        return "awake"
    if objection:
        reason, remedy = f"It asked to sleep. {objection}", "Resume it to keep it awake, or abort it."
    else:
        reason = "It asked for more sleep than its dormancy budget covers."
        remedy = "Extend the budget and resume it to let it sleep, or only resume it to keep it awake."
    ctx.record(run, events.SleepEscalated(wanted.key, objection), SYSTEM)
    pauses.pause_run(ctx, run, pauses.PauseOrder(reason), by=SYSTEM)
    ctx.record(run, events.PauseDelivered(None))
    kind = _kind_of_refusal(ctx.state.get(Sleep, run.id, wanted.key))
    escalations.escalate(ctx, run, kind, wanted.key, f"{reason} {remedy}")
    return "escalated"


def _kind_of_refusal(refused: Sleep) -> EscalationKind:
    return "sleep_refused" if refused.objection else "budget_spent"


def wake(ctx: CommandContext, run: Run, key: str, reason: str) -> None:
    known = ctx.state.find(Sleep, run.id, key)
    if known is None or known.state == "escalated":
        raise Conflict("not_dormant", "The run has had no sleep with this key.")
    if known.state == "dormant":
        ctx.record(run, events.SleepEnded(key, "person", reason=reason))


def signal(ctx: CommandContext, run: Run, received: events.SignalReceived) -> None:
    """Each signal ends one sleep: the present one, or else the next that waits for its name."""
    if known := ctx.state.find(Signal, run.id, received.key):
        if known.name != received.name:
            raise Invalid("key", "This key was first used for another signal.", code="key_reused")
        return
    if run.ending:
        raise RunEnded(run.ending)
    awaited = run.dormancy if run.dormancy and run.dormancy.signal == received.name else None
    if not awaited and len(run.signals) >= MAX_UNUSED_SIGNALS:
        raise Conflict("too_many_signals", f"The run has {MAX_UNUSED_SIGNALS} signals that no sleep has used.")
    ctx.record(run, received)
    if awaited:
        ctx.record(run, events.SleepEnded(awaited.key, "signal", signal=received.key), SYSTEM)


def extend_budget(ctx: CommandContext, run: Run, extended: events.BudgetExtended) -> None:
    if known := ctx.state.find(Extension, run.id, extended.key):
        if (known.count, known.seconds) != (extended.count, extended.seconds):
            raise Invalid("key", "This key was first used for another extension.", code="key_reused")
        return
    if run.ending:
        raise RunEnded(run.ending)
    ctx.record(run, extended)


def review(ctx: CommandContext, run: Run) -> None:
    """A run that has ended gives back the rest of its sleep."""
    if run.ending and run.dormancy:
        ctx.record(run, events.SleepEnded(run.dormancy.key, "end"), SYSTEM)
