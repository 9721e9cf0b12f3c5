"""The events of an approval, and their fold."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from approvals.domain.approvals.records import ApprovalStatus, Proof, Via
from approvals.domain.base import Event
from approvals.domain.policy import Match
from approvals.domain.records import Approval, Clearance, Decision, Denial, Run, Step, Vote
from approvals.domain.runs.changes import end_hold, has_news
from approvals.domain.state import State
from approvals.domain.steps.events import summarise
from approvals.domain.steps.records import NOBODY_DECIDED
from audit.format import Draft


class ApprovalRequested(Event, frozen=True):
    TYPE = "approval.requested"
    token: str
    key: str
    rules: tuple[Match, ...]
    policy_versions: dict[str, int]
    expires_at: datetime
    escalates_at: datetime | None
    votes: tuple[Vote, ...] = ()


class ApprovalVoted(Event, frozen=True):
    TYPE = "approval.voted"
    token: str
    reason: str
    totals: dict[str, Decimal] = {}
    confirms: bool = False
    via: Via | None = None
    proof: Proof | None = None


class ApprovalApproved(Event, frozen=True):
    """The vote that completed every quorum."""

    TYPE = "approval.approved"
    token: str
    reason: str
    totals: dict[str, Decimal] = {}
    confirms: bool = False
    via: Via | None = None
    proof: Proof | None = None


class ApprovalCovered(Event, frozen=True):
    """The `votes` of standing grants completed every quorum."""

    TYPE = "approval.covered"
    token: str
    votes: tuple[Vote, ...]


class ApprovalDenied(Event, frozen=True):
    TYPE = "approval.denied"
    token: str
    reason: str
    instruction: str | None
    via: Via | None = None


class ApprovalSteered(Event, frozen=True):
    """`rules` are those that the new arguments meet. With no `args`, the step is denied."""

    TYPE = "approval.steered"
    token: str
    reason: str
    instruction: str | None
    args: dict[str, Any] | None = None
    rules: tuple[Match, ...] = ()
    totals: dict[str, Decimal] = {}
    confirms: bool = False
    proof: Proof | None = None


class ApprovalAnswered(Event, frozen=True):
    TYPE = "approval.answered"
    token: str
    reason: str
    instruction: str | None
    answer: Any
    via: Via | None = None


class ApprovalEscalated(Event, frozen=True):
    TYPE = "approval.escalated"
    token: str
    level: int
    escalates_at: datetime | None


class ReminderPutOff(Event, frozen=True):
    """Its run is paused, or its agent has no working token."""

    TYPE = "approval.reminder_put_off"
    token: str
    escalates_at: datetime | None


class ApprovalExpired(Event, frozen=True):
    TYPE = "approval.expired"
    token: str


class ApprovalWithdrawn(Event, frozen=True):
    TYPE = "approval.withdrawn"
    token: str
    reason: str


class ApprovalVoided(Event, frozen=True):
    """It was decided, and no longer lets its step go. The step's next request asks again."""

    TYPE = "approval.voided"
    token: str
    reason: str


def fold_approvals(state: State, run: Run, entry: Draft) -> None:
    if not entry.type.startswith("approval."):
        return
    event = entry.data
    if isinstance(event, ApprovalRequested):
        _request(state, run, entry, event)
    approval = state.get(Approval, event.token)
    step = state.get(Step, run.id, approval.key)

    def close(status: ApprovalStatus, decision: Decision | None = None, **step_fields: Any) -> None:
        decided_by = entry.actor.name if decision else None
        state.change(approval, status=status, decision=decision, decided_by=decided_by, closed_at=entry.time)
        if decision and decision.instruction:
            step_fields["instruction"] = decision.instruction
        state.change(step, **step_fields)
        end_hold(state, run, entry)
        if status != "withdrawn":
            has_news(state, run, entry, step.key)

    def clearance(rules: tuple[Match, ...], votes: tuple[Vote, ...], seq: int = approval.seq) -> Clearance:
        """Its votes may be as old as the request."""
        in_person = [vote for vote in votes if vote.grant is None]
        agreed = tuple(_as_seen(rule, in_person) for rule in rules)
        voters = tuple(vote.person for vote in in_person)
        proven = tuple(vote.person for vote in in_person if vote.proof)
        return Clearance(rules=agreed, voters=voters, proven=proven, expires_at=approval.expires_at, seq=seq)

    match event:
        case ApprovalVoted():
            _vote(state, approval, entry)
        case ApprovalApproved():
            cleared = clearance(approval.rules, _vote(state, approval, entry).votes)
            decision = Decision(
                decision="approve", reason=event.reason, totals=event.totals, via=event.via, proof=event.proof
            )
            close("approved", decision, stage="ready", clearance=cleared)
        case ApprovalCovered():
            state.change(approval, votes=(*approval.votes, *event.votes))
            decision = Decision(decision="approve", reason=event.votes[0].reason)
            close("approved", decision, stage="ready", clearance=clearance(approval.rules, approval.votes))
        case ApprovalDenied():
            decision = Decision(decision="deny", reason=event.reason, instruction=event.instruction, via=event.via)
            close("denied", decision, stage="denied", denial=Denial(by="person", reason=event.reason))
        case ApprovalSteered(reason=reason, args=args, instruction=instruction):
            decision = Decision(
                decision="steer",
                reason=reason,
                args=args,
                instruction=instruction,
                totals=event.totals,
                proof=event.proof,
            )
            if args is None:
                close("steered", decision, stage="denied", denial=Denial(by="person", reason=reason))
            else:
                cleared = clearance(event.rules, (_vote_in(entry),), entry.seq)
                earlier = tuple(replace(a, steered_at=a.steered_at or approval.token) for a in step.attempts)
                close("steered", decision, stage="ready", steered_args=args, clearance=cleared, attempts=earlier)
        case ApprovalAnswered(reason=reason, answer=answer, instruction=instruction):
            decision = Decision(decision="answer", reason=reason, answer=answer, instruction=instruction, via=event.via)
            close("answered", decision, stage="done", result=answer, done_seq=entry.seq, done_at=entry.time)
        case ApprovalEscalated():
            state.change(approval, escalation_level=event.level, escalates_at=event.escalates_at)
        case ReminderPutOff():
            state.change(approval, escalates_at=event.escalates_at)
        case ApprovalExpired():
            close("expired", stage="denied", denial=Denial(by="system", reason=NOBODY_DECIDED))
        case ApprovalWithdrawn():
            close("withdrawn", stage="ready")
        case ApprovalVoided():
            state.change(step, clearance=None)
    summarise(state, state.get(Step, run.id, step.key))


def _request(state: State, run: Run, entry: Draft, event: ApprovalRequested) -> None:
    step = state.change(state.get(Step, run.id, event.key), stage="waiting", approval=event.token, clearance=None)
    state.change(step, policy_versions=event.policy_versions)
    state.put(
        Approval(
            token=event.token,
            run=run.id,
            key=step.key,
            seq=entry.seq,
            tool=step.tool,
            args=step.args,
            question=step.proposal.question,
            reason=step.proposal.reason,
            rules=event.rules,
            votes=event.votes,
            requested_at=entry.time,
            expires_at=event.expires_at,
            escalates_at=event.escalates_at,
        )
    )
    state.change(run, hold_seq=entry.seq)


def _as_seen(rule: Match, votes: list[Vote]) -> Match:
    """With the lowest figure that any voter saw. One who named none saw the request's own."""
    if rule.reached is None or not votes:
        return rule
    return replace(rule, reached=min(vote.totals.get(rule.id, rule.reached) for vote in votes))


def _vote_in(entry: Draft) -> Vote:
    event = entry.data
    return Vote(
        person=entry.actor.name,
        at=entry.time,
        reason=event.reason,
        totals=event.totals,
        confirms=event.confirms,
        proof=event.proof,
    )


def _vote(state: State, approval: Approval, entry: Draft) -> Approval:
    vote = _vote_in(entry)
    others = tuple(other for other in approval.votes if other.person != vote.person)
    return state.change(approval, votes=(*others, vote))
