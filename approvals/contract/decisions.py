"""Asking people, and what they answer."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

from approvals.contract import authority, events, figures, grants, questions, quorums
from approvals.contract.authority import Assessment
from approvals.contract.policy import Match
from approvals.contract.refusals import Conflict, Invalid
from approvals.contract.state import Approval, Decision, Run, Step, Vote
from approvals.contract.turn import SYSTEM, Turn
from audit.jsontext import same


def request_approval(
    turn: Turn, run: Run, step: Step, rules: tuple[Match, ...], assessment: Assessment, votes: tuple[Vote, ...] = ()
) -> None:
    times = turn.world.agent(run.agent).settings.escalation
    requested = events.ApprovalRequested(
        token=turn.new_id(run),
        key=step.key,
        rules=rules,
        policy_versions=assessment.policy_versions,
        expires_at=turn.now + timedelta(seconds=times.expire),
        escalates_at=turn.now + timedelta(seconds=times.after) if times.after < times.expire else None,
        votes=votes,
    )
    turn.record(run, requested, SYSTEM)
    quorums.watch(turn, run, [step.key])


def withdraw(turn: Turn, run: Run, step: Step, reason: str) -> None:
    if step.stage == "waiting" and step.approval:
        turn.record(run, events.ApprovalWithdrawn(step.approval, reason), SYSTEM)


def decide(turn: Turn, approval: Approval, decision: Decision) -> None:
    """The caller has checked that the person may vote on this approval."""
    run = turn.world.run(approval.run)
    step = turn.step(run, approval.key)
    if _sent_before(turn.actor.name, approval, decision):
        return
    if approval.status != "pending":
        raise already_closed(approval)
    _check_fit(approval, decision)
    token, reason, instruction = approval.token, decision.reason, decision.instruction
    if decision.decision == "approve":
        if denial := authority.assess(turn.world, run, step, step.args, turn.now).denial:
            raise Invalid("decision", f"Today's policy denies this. {denial}", code="denied_by_policy")
        present = _figures_seen(turn, step, approval, decision)
        seen = {rule: figure.total for rule, figure in present.items() if rule in decision.totals}
        complete = authority.quorums_met(turn.world, run, step, approval.rules, (*approval.voters, turn.actor.name))
        if complete:
            turn.record(run, events.ApprovalApproved(token, reason, seen))
            return
        if turn.actor.name not in approval.voters:
            turn.record(run, events.ApprovalVoted(token, reason, seen))
        grants.complete(turn, run, turn.world.approval(token))
    elif decision.decision == "deny":
        turn.record(run, events.ApprovalDenied(token, reason, instruction))
    elif decision.decision == "answer":
        turn.record(run, events.ApprovalAnswered(token, reason, instruction, decision.answer))
    elif decision.args is None:
        turn.record(run, events.ApprovalSteered(token, reason, instruction))
    else:
        _steer(turn, run, step, approval, decision, decision.args)


def already_closed(approval: Approval) -> Conflict:
    if approval.decided_by:
        detail = f"This request was already {approval.status} by {' and '.join(deciders(approval))}."
    else:
        detail = f"This request {'has expired' if approval.status == 'expired' else 'was withdrawn'}."
    return Conflict("already_decided", detail, approval_status=approval.status, decided_by=approval.decided_by)


def deciders(approval: Approval) -> list[str]:
    """All the voters of one that was approved, and otherwise whoever closed it."""
    voters = [vote.person for vote in approval.votes] if approval.status == "approved" else []
    return list(dict.fromkeys(voters or filter(None, [approval.decided_by])))


def _figures_seen(turn: Turn, step: Step, approval: Approval, decision: Decision) -> dict[str, figures.Figure]:
    """The request's present totals, which must be no more than the voter says that they saw."""
    present = figures.present(turn.world, step, step.args, approval.rules, turn.now)
    for rule, figure in present.items():
        if rule in decision.totals and figure.total > decision.totals[rule]:
            grown = f"has grown from {decision.totals[rule]:f} to {figure.total:f}"
            raise Conflict("stale", f"A total {grown} since you looked. Check it, then decide again.")
    return present


def _totals_after_steer(
    turn: Turn, step: Step, approval: Approval, decision: Decision, rules: tuple[Match, ...]
) -> dict[str, Decimal]:
    """With the new arguments, less any growth that the person has not seen."""
    before = _figures_seen(turn, step, approval, decision)
    seen = {rule.id: decision.totals.get(rule.id, rule.reached) for rule in approval.rules if rule.reached is not None}
    unseen = {rule: max(figure.total - seen[rule], Decimal(0)) for rule, figure in before.items()}
    after = figures.present(turn.world, step, decision.args, rules, turn.now)
    return {rule: figure.total - unseen.get(rule, 0) for rule, figure in after.items()}


def _sent_before(person: str, approval: Approval, decision: Decision) -> bool:
    if decision.decision == "approve":
        return approval.status == "approved" and person in approval.voters
    first = approval.decision
    return (
        first is not None
        and (approval.decided_by, first.decision, first.instruction)
        == (person, decision.decision, decision.instruction)
        and same(first.args, decision.args)
        and same(first.answer, decision.answer)
    )


def _check_fit(approval: Approval, decision: Decision) -> None:
    if approval.question is None:
        if decision.decision == "answer":
            raise Invalid("decision", "This is a request to act, not a question: approve, steer or deny it.")
    elif decision.decision == "answer":
        questions.check_answer(approval.question, decision.answer)
    elif decision.decision == "approve" or decision.args is not None:
        raise Invalid("decision", "This is a question: answer or deny it.")


def _steer(turn: Turn, run: Run, step: Step, approval: Approval, decision: Decision, args: dict[str, Any]) -> None:
    world, person = turn.world, turn.actor.name
    assessment = authority.assess(world, run, step, args, turn.now)
    if assessment.denial:
        raise Invalid("args", assessment.denial, code="denied_by_policy")
    rules = assessment.asks
    if same(args, approval.args):
        # The same call is still what those rules held, however the policy has been loosened since.
        rules = (*rules, *(rule for rule in approval.rules if not any(_same_demand(rule, new) for new in rules)))
    if not rules:
        # No rule asks, yet the steer is this person's act: it must lapse if they lose their standing.
        holding = authority.assess(world, run, step, step.args, turn.now).asks or approval.rules
        under = next((rule for rule in holding if person in authority.eligible(world, run, step, rule)), holding[0])
        rules = (Match(agent=under.agent, name=authority.STEERED, then="ask", approvers=under.approvers),)
    seen = _totals_after_steer(turn, step, approval, decision, rules)
    turn.record(run, events.ApprovalSteered(approval.token, decision.reason, decision.instruction, args, rules, seen))
    if grants.completing(world, run, step, args, rules, [person], turn.now) is None:
        counts = person in authority.eligible_for_any(world, run, step, rules)
        votes = (Vote(person=person, at=turn.now, reason=decision.reason, totals=seen),) if counts else ()
        request_approval(turn, run, step, rules, assessment, votes)


def _same_demand(one: Match, other: Match) -> bool:
    return (one.agent, one.name, one.approvers, one.quorum) == (other.agent, other.name, other.approvers, other.quorum)
