from approvals.contract import events
from approvals.contract.fold.marks import given, invite, unblock, unpause, worked_on
from approvals.contract.state import Awaited, Checkpoint, Escalation, Memo, Ownership, Run
from approvals.contract.state.escalations import topic
from approvals.contract.state.runs import Ending
from approvals.contract.world import World
from audit.format import Draft


def opened(run_id: str, entry: Draft) -> Run:
    event: events.RunOpened = entry.data
    return Run(
        id=run_id,
        seq=entry.seq,
        agent=event.agent,
        key=event.key,
        task=event.task,
        ancestors=event.ancestors,
        acts_for=event.acts_for,
        declared=event.declared,
        agent_tools=event.agent_tools,
        ownerships=(Ownership(person=event.owner, since=entry.time, how="configured"),),
        opened_at=entry.time,
        last_contact_at=entry.time,
        plan=event.plan,
        context=event.context,
    )


def fold(world: World, run: Run, entry: Draft) -> None:
    match event := entry.data:
        case events.MemoStored():
            world.put(Memo(run=run.id, key=event.key, seq=entry.seq, value=event.value))
            worked_on(world, run)
        case events.RunCheckpointed():
            world.put(Checkpoint(run=run.id, key=event.key, seq=entry.seq))
            world.change(run, revised_seq=entry.seq, **given(event, "plan", "context", "next", "obligations"))
            invite(world, run, (obligation.delegate for obligation in world.run(run.id).obligations))
            worked_on(world, run)
        case events.RunReleased():
            world.change(run, released=True, unblocked=event.unblocked, worker=None)
        case events.RunClaimed():
            world.change(run, worker=event.worker, claimed_seq=entry.seq, lost=False, not_back=False)
            worked_on(world, run)
        case events.RunLost():
            world.change(run, lost=True, worker=None)
        case events.RunFound():
            world.change(run, lost=False, not_back=False)
        case events.RunFinished():
            _end(world, world.change(run, result=event.result), entry, event.outcome)
        case events.RunAborted():
            _end(world, run, entry, "aborted")
        case events.OnceAwaited(key=key, first_run=first_run, state=state):
            awaited = Awaited(key=key, first_run=first_run, state=state, since=entry.time)
            world.change(run, awaited=(*_awaited_but(run, key), awaited))
        case events.OnceMoved():
            unblock(world, world.change(run, awaited=_awaited_but(run, event.key)), entry)
        case events.ChildOpened():
            world.change(run, children=run.children + 1, open_children=run.open_children + 1)
        case events.ChildUnblocked():
            unblock(world, run, entry)
        case events.ChildEnded():
            unblock(world, world.change(run, open_children=run.open_children - 1), entry)
        case events.EscalationRaised():
            world.find(Escalation, event.id)  # raising it again replaces the stored one
            world.put(
                Escalation(
                    id=event.id,
                    run=run.id,
                    kind=event.kind,
                    subject=event.subject,
                    message=event.message,
                    recipients=event.recipients,
                    raised_at=entry.time,
                )
            )
            world.change(run, escalations={**run.escalations, topic(event.kind, event.subject): event.id})
        case events.NotificationQueued() | events.NotificationSkipped():
            invite(world, run, event.stand_ins)
            if event.about == "escalation" and event.stand_ins:
                world.change(world.get(Escalation, event.subject), stand_ins=event.stand_ins)
        case events.EscalationAcknowledged():
            world.change(world.get(Escalation, event.id), status="acknowledged")
        case events.EscalationResolved():
            world.change(world.get(Escalation, event.id), status="resolved")
            world.change(run, escalations={t: id_ for t, id_ in run.escalations.items() if id_ != event.id})


def _end(world: World, run: Run, entry: Draft, ending: Ending) -> None:
    run = world.change(run, ending=ending, ended_at=entry.time, lost=False, not_back=False, awaited=())
    # An undo outlives its run, and so does a pause that holds it up.
    if not (run.undo_below or (run.undo_queue and run.pauses_on_undo)):
        unpause(world, run)


def _awaited_but(run: Run, key: str) -> tuple[Awaited, ...]:
    return tuple(awaited for awaited in run.awaited if awaited.key != key)
