from msgspec.structs import asdict

from approvals.contract import events
from approvals.contract.fold.marks import end_hold, invite, unblock, worked_on
from approvals.contract.state import Dormancy, Extension, Run, Signal, Sleep
from approvals.contract.world import World
from audit.format import Draft


def fold(world: World, run: Run, entry: Draft) -> None:
    match event := entry.data:
        case events.SleepRequested():
            world.put(
                Sleep(
                    run=run.id,
                    key=event.key,
                    agent=run.agent,
                    seq=entry.seq,
                    terms=event.terms,
                    notes=event.notes,
                    obligations=event.obligations,
                    state="requested",
                )
            )
            run = world.change(run, obligations=event.obligations, safety_contact=event.terms.safety_contact)
            invite(world, run, [event.terms.safety_contact, *(promise.delegate for promise in event.obligations)])
            worked_on(world, run)
        case events.SleepEscalated():
            world.change(world.get(Sleep, run.id, event.key), state="escalated", objection=event.objection)
        case events.SleepStarted():
            sleep = world.get(Sleep, run.id, event.key)
            world.change(sleep, state="dormant", entered_at=entry.time, seq=entry.seq)
            dormancy = Dormancy(key=sleep.key, entered_at=entry.time, wake_by=event.wake_by, **asdict(sleep.terms))
            world.change(run, dormancy=dormancy, safety_contact=dormancy.safety_contact, hold_seq=entry.seq)
        case events.SleepEnded():
            data = world.get(Signal, run.id, event.signal).data if event.signal else None
            sleep = world.get(Sleep, run.id, event.key)
            world.change(sleep, state="awake", woken_at=entry.time, woken_by=event.woken_by, data=data)
            world.change(run, signals={key: name for key, name in run.signals.items() if key != event.signal})
            if sleep.state == "dormant":
                end_hold(world, world.change(run, dormancy=None, not_back=not run.ending), entry)
                unblock(world, run, entry)
        case events.SleepDelivered():
            worked_on(world, run)
        case events.SignalReceived():
            world.put(Signal(run=run.id, key=event.key, name=event.name, data=event.data))
            world.change(run, signals={**run.signals, event.key: event.name})
        case events.BudgetExtended():
            world.put(
                Extension(
                    run=run.id,
                    key=event.key,
                    agent=run.agent,
                    seq=entry.seq,
                    extended_at=entry.time,
                    count=event.count,
                    seconds=event.seconds,
                )
            )
