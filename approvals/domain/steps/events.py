"""The events of a step, and their fold."""

from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec.structs import replace

from approvals.domain.base import Event
from approvals.domain.policy import Effect, Match
from approvals.domain.records import Attempt, Call, Counted, Denial, Outcome, Proposal, Run, Step, Tally, Vote
from approvals.domain.runs.changes import has_news, unblock, without, worked_on
from approvals.domain.state import State
from approvals.domain.steps.records import UNDO_PREFIX, OnceArgument, is_known_by_arguments, signature_of, value_digests
from audit.format import Draft
from audit.jsontext import same


class StepProposed(Event, frozen=True):
    TYPE = "step.proposed"
    key: str
    attempt: str | None
    proposal: Proposal
    acts_for: str | None = None
    resembles: str | None = None


class StepReopened(Event, frozen=True):
    TYPE = "step.reopened"
    key: str
    attempt: str | None


class StepDeduplicated(Event, frozen=True):
    TYPE = "step.deduplicated"
    key: str
    tool: str | None
    first_run: str


class OnceAwaited(Event, frozen=True):
    TYPE = "once.awaited"
    key: str
    first_run: str
    state: str


class OnceMoved(Event, frozen=True):
    TYPE = "once.moved"
    key: str


class StepReassessed(Event, frozen=True):
    """A change to the configuration means that a waiting step will be denied when it is next asked for."""

    TYPE = "step.reassessed"
    key: str
    denial: Denial


class StepDenied(Event, frozen=True):
    """By policy, unless it `repeats` the step with that key, which a person denied."""

    TYPE = "step.denied"
    key: str
    attempt: str
    denial: Denial
    rules: tuple[Match, ...]
    policy_versions: dict[str, int]
    repeats: str | None = None
    prompt: str | None = None


class StepGranted(Event, frozen=True):
    TYPE = "step.granted"
    key: str
    attempt: str
    tool: str
    args: dict[str, Any]
    lease_seconds: int
    approval: str | None
    rules: tuple[Match, ...]
    policy_versions: dict[str, int]
    votes: tuple[Vote, ...] = ()  # those of standing grants
    observed: tuple[Match, ...] = ()  # the rules that matched, and were only being observed
    would: Effect | None = None  # what those would have said
    signed: bool = False  # its `go` carried a signed grant


class StepCounted(Event, frozen=True):
    """A step's part in totals: at its grant, when a `total` rule was added, or as a report changed it."""

    TYPE = "step.counted"
    key: str
    tallies: tuple[Tally, ...]
    counted: dict[str, Counted]


class VoteVoided(Event, frozen=True):
    TYPE = "vote.voided"
    key: str
    person: str


class StepDelivered(Event, frozen=True):
    TYPE = "step.delivered"
    key: str
    verdict: str
    prompt: str | None = None  # with a denial: the user's prompt at the time, or "" if the agent names none


class LeaseRenewed(Event, frozen=True):
    TYPE = "lease.renewed"
    key: str
    attempt: str


class LeaseLapsed(Event, frozen=True):
    TYPE = "lease.lapsed"
    key: str
    attempt: str


class StepReported(Event, frozen=True):
    TYPE = "step.reported"
    key: str
    attempt: str
    outcome: Outcome
    result: Any = None
    error: Any = None
    undo: Call | None = None


class StepSettled(Event, frozen=True):
    TYPE = "step.settled"
    key: str
    attempt: str
    outcome: Literal["done", "not_run"]
    reason: str
    result: Any = None


def fold_steps(state: State, run: Run, entry: Draft) -> None:
    match event := entry.data:
        case StepProposed():
            state.put(
                Step(
                    run=run.id,
                    key=event.key,
                    agent=run.agent,
                    seq=entry.seq,
                    proposed_at=entry.time,
                    proposal=event.proposal,
                    attempt=event.attempt,
                    acts_for=event.acts_for,
                    resembles=event.resembles,
                )
            )
            for argument in _once_arguments(run, event):
                state.put(argument)
            worked_on(state, run)
        case StepReopened():
            step = state.get(Step, run.id, event.key)
            state.change(step, stage="ready", attempt=event.attempt, denial=None, error=None)
            state.change(step, approval=None, clearance=None, grants=())
            worked_on(state, run)
        case StepDenied():
            step = state.get(Step, run.id, event.key)
            state.change(step, stage="denied", attempt=event.attempt, denial=event.denial)
            state.change(step, policy_versions=event.policy_versions)
            if event.repeats:
                first = state.change(state.get(Step, run.id, event.repeats), denied_under=event.prompt)
                state.change(step, instruction=first.instruction)
        case StepGranted():
            step = state.get(Step, run.id, event.key)
            attempt = Attempt(
                id=event.attempt,
                granted_at=entry.time,
                lease_seconds=event.lease_seconds,
                lease_expires_at=entry.time + timedelta(seconds=event.lease_seconds),
                signed=event.signed,
            )
            state.change(step, stage="ready", attempt=attempt.id, attempts=(*step.attempts, attempt))
            if step.clearance and event.approval:
                state.change(step, clearance=replace(step.clearance, used=True))
            grants = dict.fromkeys([*step.grants, *(vote.grant for vote in event.votes)])
            state.change(step, policy_versions=event.policy_versions, grants=tuple(grants), would=event.would)
            worked_on(state, state.change(run, undelivered=without(run.undelivered, step.key)))
        case StepCounted():
            step = state.get(Step, run.id, event.key)
            for bucket in step.counted.keys() & event.counted.keys():
                state.change(state.get(Tally, step.counted[bucket].tally), superseded=True)
            state.change(step, counted={**step.counted, **event.counted})
            for tally in event.tallies:
                state.put(tally)
        case VoteVoided():
            _void(state, state.get(Step, run.id, event.key), event.person)
        case StepDelivered():
            state.change(state.get(Step, run.id, event.key), denied_under=event.prompt)
            worked_on(state, state.change(run, undelivered=without(run.undelivered, event.key)))
        case StepReassessed():
            has_news(state, run, entry, event.key)
        case LeaseRenewed():
            step, attempt = _attempt(state, run, event.key, event.attempt)
            _amend(state, step, attempt, lease_expires_at=entry.time + timedelta(seconds=attempt.lease_seconds))
        case LeaseLapsed():
            step, attempt = _attempt(state, run, event.key, event.attempt)
            _offer_retry(state, run, entry, _amend(state, step, attempt, outcome="unknown"))
        case StepReported():
            step, attempt = _attempt(state, run, event.key, event.attempt)
            if event.outcome == "done":
                _complete(state, step, attempt, entry, event.result, event.undo)
            elif event.outcome == "failed" and _fails_step(step, attempt):
                state.change(step, stage="failed", error=event.error)
            outcome = _outcome_after(attempt.outcome, event.outcome)
            step = _amend(state, step, attempt, outcome=outcome, reports=(*attempt.reports, event.outcome))
            if event.outcome == "failed":
                state.change(step, failed_at=entry.time)
            if event.outcome == "unknown":
                state.change(step, doubt_seq=entry.seq)
                _offer_retry(state, run, entry, step)
            elif run.released:
                unblock(state, run, entry)
        case StepSettled():
            step, attempt = _attempt(state, run, event.key, event.attempt)
            if event.outcome == "done":
                _complete(state, step, attempt, entry, event.result, None)
            _amend(state, step, attempt, outcome=event.outcome, settled_as=event.outcome)
            has_news(state, run, entry, step.key)
        case _:
            return
    summarise(state, state.get(Step, run.id, event.key))


def summarise(state: State, step: Step) -> None:
    """Bring the run's summary of this step up to date."""
    run, key, live = state.run(step.run), step.key, step.live_attempt
    unknown = without(run.unknown, key)
    state.change(
        run,
        leases=_with(run.leases, key, live.lease_expires_at if live else None),
        pending=_with(run.pending, key, state.approval_of(step).due_at if step.stage == "waiting" else None),
        unknown=(*unknown, key) if step.state == "unknown" else unknown,
    )
    if step.is_undo and step.state in ("done", "failed", "denied"):
        state.change(run, undo_queue=without(run.undo_queue, key), undelivered=without(run.undelivered, key))


def _once_arguments(run: Run, event: StepProposed) -> list[OnceArgument]:
    args = event.proposal.args or {}
    if not is_known_by_arguments(event.key, event.proposal):
        return []
    digests, signature = value_digests(run.agent, event.proposal.tool, args), signature_of(args)
    return [OnceArgument(run=run.id, key=event.key, digest=digest, signature=signature) for digest in digests]


def _void(state: State, step: Step, person: str) -> None:
    if step.clearance:
        state.change(step, clearance=replace(step.clearance, voters=without(step.clearance.voters, person)))
    else:
        approval = state.approval_of(step)
        state.change(approval, votes=tuple(vote for vote in approval.votes if vote.person != person))


def _with(deadlines: dict[str, datetime], key: str, deadline: datetime | None) -> dict[str, datetime]:
    if deadline:
        return {**deadlines, key: deadline}
    return {other: time for other, time in deadlines.items() if other != key}


def _attempt(state: State, run: Run, key: str, attempt_id: str) -> tuple[Step, Attempt]:
    step = state.get(Step, run.id, key)
    return step, next(attempt for attempt in step.attempts if attempt.id == attempt_id)


def _amend(state: State, step: Step, attempt: Attempt, **fields: Any) -> Step:
    amended = replace(attempt, **fields)
    return state.change(step, attempts=tuple(amended if a.id == attempt.id else a for a in step.attempts))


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


def _complete(state: State, step: Step, attempt: Attempt, entry: Draft, result: Any, undo: Call | None) -> None:
    if step.state == "done":
        # The agent may have acted on the first result already. Only it knows the undo, though.
        state.change(step, undo=step.undo or undo)
        return
    state.change(step, result=result, undo=undo, done_seq=entry.seq, done_at=entry.time)
    if attempt.steered_at:
        executed = state.approval(attempt.steered_at).args
        state.change(step, steered_args=None if same(executed, step.proposal.args) else executed)
    if step.is_undo:
        state.change(state.get(Step, step.run, step.key.removeprefix(UNDO_PREFIX)), undone=True)


def _offer_retry(state: State, run: Run, entry: Draft, step: Step) -> None:
    if step.state == "unknown" and step.proposal.retry_safe:
        has_news(state, run, entry, step.key)
