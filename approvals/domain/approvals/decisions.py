"""Asking people, and what they answer."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

from approvals.domain import events
from approvals.domain.approvals import authority, figures, grants, proofs, questions, quorums
from approvals.domain.approvals.authority import Assessment
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.policy import Match
from approvals.domain.records import Approval, Decision, Run, Step, Vote
from approvals.domain.refusals import Conflict, Invalid
from audit.jsontext import same


def request_approval(
    ctx: CommandContext,
    run: Run,
    step: Step,
    rules: tuple[Match, ...],
    assessment: Assessment,
    votes: tuple[Vote, ...] = (),
) -> None:
    times = ctx.state.agent(run.agent).settings.escalation
    requested = events.ApprovalRequested(
        token=ctx.new_id(run),
        key=step.key,
        rules=rules,
        policy_versions=assessment.policy_versions,
        expires_at=ctx.now + timedelta(seconds=times.expire),
        escalates_at=ctx.now + timedelta(seconds=times.after) if times.after < times.expire else None,
        votes=votes,
    )
    ctx.record(run, requested, SYSTEM)
    quorums.watch(ctx, run, [step.key])


def withdraw(ctx: CommandContext, run: Run, step: Step, reason: str) -> None:
    if step.stage == "waiting" and step.approval:
        ctx.record(run, events.ApprovalWithdrawn(step.approval, reason), SYSTEM)


def decide(ctx: CommandContext, approval: Approval, decision: Decision) -> None:
    """The caller has checked that the person may vote on this approval."""
    run = ctx.state.run(approval.run)
    step = ctx.step(run, approval.key)
    if _sent_before(ctx.actor.name, approval, decision):
        return
    if approval.status != "pending":
        raise already_closed(approval)
    _check_fit(approval, decision)
    token, reason, instruction = approval.token, decision.reason, decision.instruction
    confirms = ctx.actor.name == approval.confirmer
    if decision.decision == "approve":
        if denial := authority.assess(ctx.state, run, step, step.args, ctx.now).denial:
            raise Invalid("decision", f"Today's policy denies this. {denial}", code="denied_by_policy")
        if decision.via == "group" and (why := why_alone(approval)):
            raise Invalid("decision", why)
        person, proof = ctx.actor.name, decision.proof
        proofs.demand(ctx.state, approval, person, ctx.now).require(proof)
        present = _figures_seen(ctx, step, approval, decision)
        seen = {rule: figure.total for rule, figure in present.items() if rule in decision.totals}
        if decision.via == "group":  # what they come to with the whole group, whose calls may run in any order
            seen = {rule: decision.totals[rule] for rule in seen}
        proven = (*approval.proven, person) if proof else approval.proven
        if authority.quorums_met(ctx.state, run, step, approval.rules, (*approval.voters, person), proven):
            ctx.record(run, events.ApprovalApproved(token, reason, seen, confirms, decision.via, proof))
            return
        if person not in (approval.proven if proof else approval.voters):
            ctx.record(run, events.ApprovalVoted(token, reason, seen, confirms, decision.via, proof))
        grants.complete(ctx, run, ctx.state.approval(token))
    elif decision.decision == "deny":
        ctx.record(run, events.ApprovalDenied(token, reason, instruction, decision.via))
    elif decision.decision == "answer":
        ctx.record(run, events.ApprovalAnswered(token, reason, instruction, decision.answer, decision.via))
    elif decision.args is None:
        ctx.record(run, events.ApprovalSteered(token, reason, instruction))
    else:
        _steer(ctx, run, step, approval, decision, decision.args)


def already_closed(approval: Approval) -> Conflict:
    if approval.decided_by:
        detail = f"This request was already {approval.status} by {' and '.join(deciders(approval))}."
    else:
        detail = f"This request {'has expired' if approval.status == 'expired' else 'was withdrawn'}."
    return Conflict("already_decided", detail, approval_status=approval.status, decided_by=approval.decided_by)


def why_alone(approval: Approval) -> str | None:
    """Why it may not be approved together with others."""
    for rule in approval.rules:
        if rule.one_by_one or rule.step_up or authority.may_have_run(rule):
            return f'Under the rule "{rule.name}", each request is approved alone.'
    return None


def deciders(approval: Approval) -> list[str]:
    """All the voters of one that was approved, and otherwise whoever closed it."""
    voters = [vote.person for vote in approval.votes] if approval.status == "approved" else []
    return list(dict.fromkeys(voters or filter(None, [approval.decided_by])))


def _figures_seen(ctx: CommandContext, step: Step, approval: Approval, decision: Decision) -> dict[str, figures.Figure]:
    """The request's present totals, which must be no more than the voter says that they saw."""
    present = figures.present(ctx.state, step, step.args, approval.rules, ctx.now)
    for rule, figure in present.items():
        if rule in decision.totals and figure.total > decision.totals[rule]:
            grown = f"has grown from {decision.totals[rule]:f} to {figure.total:f}"
            raise Conflict("stale", f"A total {grown} since you looked. Check it, then decide again.")
    return present


def _totals_after_steer(
    ctx: CommandContext, step: Step, approval: Approval, decision: Decision, rules: tuple[Match, ...]
) -> dict[str, Decimal]:
    """With the new arguments, less any growth that the person has not seen."""
    before = _figures_seen(ctx, step, approval, decision)
    seen = {rule.id: decision.totals.get(rule.id, rule.reached) for rule in approval.rules if rule.reached is not None}
    unseen = {rule: max(figure.total - seen[rule], Decimal(0)) for rule, figure in before.items()}
    after = figures.present(ctx.state, step, decision.args, rules, ctx.now)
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


def _steer(
    ctx: CommandContext, run: Run, step: Step, approval: Approval, decision: Decision, args: dict[str, Any]
) -> None:
    state, person = ctx.state, ctx.actor.name
    assessment = authority.assess(state, run, step, args, ctx.now)
    if assessment.denial:
        raise Invalid("args", assessment.denial, code="denied_by_policy")
    proofs.demand(state, approval, person, ctx.now, args).require(decision.proof)
    rules = assessment.asks
    if same(args, approval.args):
        # The same call is still what those rules held, however the policy has been loosened since.
        rules = (*rules, *(rule for rule in approval.rules if not any(_same_demand(rule, new) for new in rules)))
    if not rules:
        # No rule asks, yet the steer is this person's act: it must lapse if they lose their standing.
        holding = authority.assess(state, run, step, step.args, ctx.now).asks or approval.rules
        under = next((rule for rule in holding if person in authority.eligible(state, run, step, rule)), holding[0])
        rules = (
            Match(
                agent=under.agent, name=authority.STEERED, then="ask", approvers=under.approvers, confirm=under.confirm
            ),
        )
    seen = _totals_after_steer(ctx, step, approval, decision, rules)
    confirms = person == approval.confirmer
    reason, proof = decision.reason, decision.proof
    ctx.record(
        run, events.ApprovalSteered(approval.token, reason, decision.instruction, args, rules, seen, confirms, proof)
    )
    if grants.completing(state, run, step, args, rules, [person], ctx.now, [person] if proof else []) is None:
        counts = person in authority.eligible_for_any(state, run, step, rules)
        vote = Vote(person=person, at=ctx.now, reason=reason, totals=seen, confirms=confirms, proof=proof)
        request_approval(ctx, run, step, rules, assessment, (vote,) if counts else ())


def _same_demand(one: Match, other: Match) -> bool:
    return (one.id, one.approvers, one.quorum, one.step_up) == (other.id, other.approvers, other.quorum, other.step_up)
