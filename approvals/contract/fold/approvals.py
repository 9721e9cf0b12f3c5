from typing import Any

from msgspec.structs import replace

from approvals.contract import events
from approvals.contract.fold.marks import end_hold, has_news
from approvals.contract.fold.steps import summarise
from approvals.contract.policy import Match
from approvals.contract.state import Approval, Clearance, Decision, Denial, Run, Step, Vote
from approvals.contract.state.steps import NOBODY_DECIDED, ApprovalStatus
from approvals.contract.world import World
from audit.format import Draft


def fold(world: World, run: Run, entry: Draft) -> None:
    if not entry.type.startswith("approval."):
        return
    event = entry.data
    if isinstance(event, events.ApprovalRequested):
        _request(world, run, entry, event)
    approval = world.get(Approval, event.token)
    step = world.get(Step, run.id, approval.key)

    def close(status: ApprovalStatus, decision: Decision | None = None, **step_fields: Any) -> None:
        decided_by = entry.actor.name if decision else None
        world.change(approval, status=status, decision=decision, decided_by=decided_by, closed_at=entry.time)
        if decision and decision.instruction:
            step_fields["instruction"] = decision.instruction
        world.change(step, **step_fields)
        end_hold(world, run, entry)
        if status != "withdrawn":
            has_news(world, run, entry, step.key)

    def clearance(rules: tuple[Match, ...], votes: tuple[Vote, ...], seq: int = approval.seq) -> Clearance:
        """Its votes may be as old as the request."""
        in_person = [vote for vote in votes if vote.grant is None]
        agreed = tuple(_as_seen(rule, in_person) for rule in rules)
        voters = tuple(vote.person for vote in in_person)
        return Clearance(rules=agreed, voters=voters, expires_at=approval.expires_at, seq=seq)

    match event:
        case events.ApprovalVoted():
            _vote(world, approval, entry)
        case events.ApprovalApproved():
            cleared = clearance(approval.rules, _vote(world, approval, entry).votes)
            decision = Decision(decision="approve", reason=event.reason, totals=event.totals)
            close("approved", decision, stage="ready", clearance=cleared)
        case events.ApprovalCovered():
            world.change(approval, votes=(*approval.votes, *event.votes))
            decision = Decision(decision="approve", reason=event.votes[0].reason)
            close("approved", decision, stage="ready", clearance=clearance(approval.rules, approval.votes))
        case events.ApprovalDenied():
            decision = Decision(decision="deny", reason=event.reason, instruction=event.instruction)
            close("denied", decision, stage="denied", denial=Denial(by="person", reason=event.reason))
        case events.ApprovalSteered(reason=reason, args=args, instruction=instruction):
            decision = Decision(
                decision="steer", reason=reason, args=args, instruction=instruction, totals=event.totals
            )
            if args is None:
                close("steered", decision, stage="denied", denial=Denial(by="person", reason=reason))
            else:
                cleared = clearance(event.rules, (_vote_in(entry),), entry.seq)
                earlier = tuple(replace(a, steered_at=a.steered_at or approval.token) for a in step.attempts)
                close("steered", decision, stage="ready", steered_args=args, clearance=cleared, attempts=earlier)
        case events.ApprovalAnswered(reason=reason, answer=answer, instruction=instruction):
            decision = Decision(decision="answer", reason=reason, answer=answer, instruction=instruction)
            close("answered", decision, stage="done", result=answer, done_seq=entry.seq, done_at=entry.time)
        case events.ApprovalEscalated():
            world.change(approval, escalation_level=event.level, escalates_at=event.escalates_at)
        case events.ReminderPutOff():
            world.change(approval, escalates_at=event.escalates_at)
        case events.ApprovalExpired():
            close("expired", stage="denied", denial=Denial(by="system", reason=NOBODY_DECIDED))
        case events.ApprovalWithdrawn():
            close("withdrawn", stage="ready")
        case events.ApprovalVoided():
            world.change(step, clearance=None)
    summarise(world, world.get(Step, run.id, step.key))


def _request(world: World, run: Run, entry: Draft, event: events.ApprovalRequested) -> None:
    step = world.change(world.get(Step, run.id, event.key), stage="waiting", approval=event.token, clearance=None)
    world.change(step, policy_versions=event.policy_versions)
    world.put(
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
    world.change(run, hold_seq=entry.seq)


def _as_seen(rule: Match, votes: list[Vote]) -> Match:
    """With the lowest figure that any voter saw. One who named none saw the request's own."""
    if rule.reached is None or not votes:
        return rule
    return replace(rule, reached=min(vote.totals.get(rule.id, rule.reached) for vote in votes))


def _vote_in(entry: Draft) -> Vote:
    return Vote(person=entry.actor.name, at=entry.time, reason=entry.data.reason, totals=entry.data.totals)


def _vote(world: World, approval: Approval, entry: Draft) -> Approval:
    vote = _vote_in(entry)
    others = tuple(other for other in approval.votes if other.person != vote.person)
    return world.change(approval, votes=(*others, vote))
