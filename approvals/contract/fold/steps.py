from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from approvals.contract import events
from approvals.contract.fold.marks import has_news, unblock, without, worked_on
from approvals.contract.state import Attempt, Call, Outcome, Run, Step, Tally
from approvals.contract.state.steps import UNDO_PREFIX
from approvals.contract.world import World
from audit.format import Draft
from audit.jsontext import same


def fold(world: World, run: Run, entry: Draft) -> None:
    match event := entry.data:
        case events.StepProposed():
            world.put(
                Step(
                    run=run.id,
                    key=event.key,
                    agent=run.agent,
                    seq=entry.seq,
                    proposed_at=entry.time,
                    proposal=event.proposal,
                    attempt=event.attempt,
                    acts_for=event.acts_for,
                )
            )
            worked_on(world, run)
        case events.StepReopened():
            step = world.get(Step, run.id, event.key)
            world.change(step, stage="ready", attempt=event.attempt, denial=None, error=None)
            world.change(step, approval=None, clearance=None, grants=())
            worked_on(world, run)
        case events.StepDenied():
            step = world.get(Step, run.id, event.key)
            world.change(step, stage="denied", attempt=event.attempt, denial=event.denial)
            world.change(step, policy_versions=event.policy_versions)
            if event.repeats:
                first = world.change(world.get(Step, run.id, event.repeats), denied_under=event.prompt)
                world.change(step, instruction=first.instruction)
        case events.StepGranted():
            step = world.get(Step, run.id, event.key)
            attempt = Attempt(
                id=event.attempt,
                granted_at=entry.time,
                lease_seconds=event.lease_seconds,
                lease_expires_at=entry.time + timedelta(seconds=event.lease_seconds),
            )
            world.change(step, stage="ready", attempt=attempt.id, attempts=(*step.attempts, attempt))
            if step.clearance and event.approval:
                world.change(step, clearance=replace(step.clearance, used=True))
            grants = dict.fromkeys([*step.grants, *(vote.grant for vote in event.votes)])
            world.change(step, policy_versions=event.policy_versions, grants=tuple(grants))
            worked_on(world, world.change(run, undelivered=without(run.undelivered, step.key)))
        case events.StepCounted():
            step = world.get(Step, run.id, event.key)
            for bucket in step.counted.keys() & event.counted.keys():
                world.change(world.get(Tally, step.counted[bucket].tally), superseded=True)
            world.change(step, counted={**step.counted, **event.counted})
            for tally in event.tallies:
                world.put(tally)
        case events.VoteVoided():
            _void(world, world.get(Step, run.id, event.key), event.person)
        case events.StepDelivered():
            world.change(world.get(Step, run.id, event.key), denied_under=event.prompt)
            worked_on(world, world.change(run, undelivered=without(run.undelivered, event.key)))
        case events.StepReassessed():
            has_news(world, run, entry, event.key)
        case events.LeaseRenewed():
            step, attempt = _attempt(world, run, event.key, event.attempt)
            _amend(world, step, attempt, lease_expires_at=entry.time + timedelta(seconds=attempt.lease_seconds))
        case events.LeaseLapsed():
            step, attempt = _attempt(world, run, event.key, event.attempt)
            _offer_retry(world, run, entry, _amend(world, step, attempt, outcome="unknown"))
        case events.StepReported():
            step, attempt = _attempt(world, run, event.key, event.attempt)
            if event.outcome == "done":
                _complete(world, step, attempt, entry, event.result, event.undo)
            elif event.outcome == "failed" and _fails_step(step, attempt):
                world.change(step, stage="failed", error=event.error)
            outcome = _outcome_after(attempt.outcome, event.outcome)
            step = _amend(world, step, attempt, outcome=outcome, reports=(*attempt.reports, event.outcome))
            if event.outcome == "unknown":
                _offer_retry(world, run, entry, step)
            elif run.released:
                unblock(world, run, entry)
        case events.StepSettled():
            step, attempt = _attempt(world, run, event.key, event.attempt)
            if event.outcome == "done":
                _complete(world, step, attempt, entry, event.result, None)
            _amend(world, step, attempt, outcome=event.outcome, settled_as=event.outcome)
            has_news(world, run, entry, step.key)
        case _:
            return
    summarise(world, world.get(Step, run.id, event.key))


def summarise(world: World, step: Step) -> None:
    """Bring the run's summary of this step up to date."""
    run, key, state, live = world.run(step.run), step.key, step.state, step.live_attempt
    unknown = without(run.unknown, key)
    world.change(
        run,
        leases=_with(run.leases, key, live.lease_expires_at if live else None),
        pending=_with(run.pending, key, world.approval_of(step).due_at if step.stage == "waiting" else None),
        unknown=(*unknown, key) if state == "unknown" else unknown,
    )
    if step.is_undo and state in ("done", "failed", "denied"):
        world.change(run, undo_queue=without(run.undo_queue, key), undelivered=without(run.undelivered, key))


def _void(world: World, step: Step, person: str) -> None:
    if step.clearance:
        world.change(step, clearance=replace(step.clearance, voters=without(step.clearance.voters, person)))
    else:
        approval = world.approval_of(step)
        world.change(approval, votes=tuple(vote for vote in approval.votes if vote.person != person))


def _with(deadlines: dict[str, datetime], key: str, deadline: datetime | None) -> dict[str, datetime]:
    if deadline:
        return {**deadlines, key: deadline}
    return {other: time for other, time in deadlines.items() if other != key}


def _attempt(world: World, run: Run, key: str, attempt_id: str) -> tuple[Step, Attempt]:
    step = world.get(Step, run.id, key)
    return step, next(attempt for attempt in step.attempts if attempt.id == attempt_id)


def _amend(world: World, step: Step, attempt: Attempt, **fields: Any) -> Step:
    amended = replace(attempt, **fields)
    return world.change(step, attempts=tuple(amended if a.id == attempt.id else a for a in step.attempts))


def _outcome_after(before: Outcome | None, reported: Outcome) -> Outcome:
    """`done` wins; doubt outweighs an earlier "no effect"; of two "no effect"s the first stands."""
    if before == "done":
        return "done"
    if before is None or before == "unknown" or reported in ("done", "unknown"):
        return reported
    return before


def _fails_step(step: Step, attempt: Attempt) -> bool:
    """Not once it is denied: a failed step may be tried again, and a denial must stand."""
    return attempt.outcome in (None, "unknown") and attempt.id == step.attempt and step.stage != "denied"


def _complete(world: World, step: Step, attempt: Attempt, entry: Draft, result: Any, undo: Call | None) -> None:
    if step.state == "done":
        # The agent may have acted on the first result already. Only it knows the undo, though.
        world.change(step, undo=step.undo or undo)
        return
    world.change(step, result=result, undo=undo, done_seq=entry.seq, done_at=entry.time)
    if attempt.steered_at:
        executed = world.approval(attempt.steered_at).args
        world.change(step, steered_args=None if same(executed, step.proposal.args) else executed)
    if step.is_undo:
        world.change(world.get(Step, step.run, step.key.removeprefix(UNDO_PREFIX)), undone=True)


def _offer_retry(world: World, run: Run, entry: Draft, step: Step) -> None:
    if step.state == "unknown" and step.proposal.retry_safe:
        has_news(world, run, entry, step.key)
