from datetime import timedelta
from typing import Literal

from msgspec import UNSET
from msgspec.structs import replace

from approvals.contract import events
from approvals.contract.fold.marks import end_hold, given, resumption, unblock, unpause, worked_on
from approvals.contract.state import Edit, OpenInterruption, Ownership, Pause, Run
from approvals.contract.world import World
from audit.format import Draft


def fold(world: World, run: Run, entry: Draft) -> None:
    match event := entry.data:
        case events.PauseRequested():
            pause = Pause(
                source=event.source,
                by=entry.actor,
                reason=event.reason,
                at=event.placed_at or entry.time,
                grace_until=event.grace_until,
                seq=entry.seq,
                force=event.force,
                source_seq=event.source_seq,
                reached_at=entry.time if event.source_seq else None,
            )
            standing = run.pauses if event.placed_at else _other_pauses(run, event.source)
            world.change(run, pauses=(*standing, pause), hold_seq=entry.seq)
            if run.stopped and (run.leases or run.children):
                # An undo may be in flight in a tree that had stopped, so it has to be seen to stop again.
                world.change(run, told_to_stop=True, stopped=not run.leases, frozen_seq=None)
        case events.PauseDelivered():
            world.change(run, told_to_stop=True, stopped_before=event.before)
        case events.RunStopped():
            world.change(run, stopped=True)
        case events.RunPaused():
            world.change(run, stopped=True, frozen_seq=entry.seq)
        case events.RunResumed():
            run = world.change(run, pauses=_other_pauses(run, event.source), **resumption(entry))
            if not run.pauses:
                unpause(world, run)
            end_hold(world, run, entry)
            unblock(world, run, entry)
        case events.RunEdited():
            _edit(world, run, entry, event)
        case events.RunRechecked():
            if all(event.credentials.values()):
                worked_on(world, world.change(run, credentials_due=False, unconfirmed_edits=()))
        case events.RunReassigned():
            _hand_over(world, run, entry, event.owner, "reassigned")
        case events.RunTakenOver():
            _hand_over(world, run, entry, entry.actor.name, "took_over")
        case events.InterruptionOpened():
            declared = next(d for d in run.declared.prohibited_interruptions if d.name == event.name)
            expires_at = entry.time + timedelta(seconds=declared.max_seconds)
            opened = OpenInterruption(
                name=event.name,
                tools=declared.tools,
                keys=(event.first_key,),
                expires_at=expires_at,
                edited_seq=run.edited_seq,
            )
            world.change(run, interruptions=(*run.interruptions, opened))
        case events.InterruptionAdvanced(name=name, first_key=first_key, keys=keys):
            advanced = (replace(i, keys=keys) if _is(i, name, first_key) else i for i in run.interruptions)
            world.change(run, interruptions=tuple(advanced))
        case events.InterruptionClosed(name=name, first_key=first_key):
            world.change(run, interruptions=tuple(i for i in run.interruptions if not _is(i, name, first_key)))
        case events.UndoRequested():
            run = world.change(run, undo_queue=event.queue, undo_seq=entry.seq)
            world.change(run, undo_passes=event.passes, undo_times=event.times)
            unblock(world, world.change(run, released=True, worker=None), entry)
        case events.UndoOrdered():
            world.change(run, undo_behind=event.behind)
            if not event.behind:
                unblock(world, world.change(run, released=True, worker=None), entry)
        case events.UndoBelow():
            world.change(run, undo_below=event.queued)


def _other_pauses(run: Run, source: str) -> tuple[Pause, ...]:
    return tuple(pause for pause in run.pauses if pause.source != source)


def _is(interruption: OpenInterruption, name: str, first_key: str) -> bool:
    return (interruption.name, interruption.keys[0]) == (name, first_key)


def _edit(world: World, run: Run, entry: Draft, event: events.RunEdited) -> None:
    changes = given(event, "plan", "context", "instruction")
    edit = Edit(seq=entry.seq, by=entry.actor.name, at=entry.time, reason=event.reason, **changes)
    world.change(
        run,
        instructions=run.instructions if event.instruction is UNSET else (*run.instructions, event.instruction),
        unconfirmed_edits=(*run.unconfirmed_edits, edit),
        last_edit=edit,
        undelivered=tuple(key for key in run.undelivered if key in run.undo_queue),  # it may never ask for them now
        revised_seq=entry.seq,
        **given(event, "plan", "context"),
    )
    unblock(world, run, entry)


def _hand_over(world: World, run: Run, entry: Draft, person: str, how: Literal["reassigned", "took_over"]) -> None:
    event = entry.data
    ownership = Ownership(
        person=person, since=entry.time, how=how, by=entry.actor.name, reason=event.reason, may_vote=event.may_vote
    )
    world.change(run, ownerships=(*run.ownerships, ownership))
