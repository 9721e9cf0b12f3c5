"""Standing grants: a person's vote, cast in advance for steps that meet a condition."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from approvals.domain import events, policy
from approvals.domain.approvals import authority, proofs
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.policy import Match, Rule, conditions, judging
from approvals.domain.records import Approval, Grant, GrantTerms, Person, Run, Step, Vote
from approvals.domain.refusals import Invalid
from approvals.domain.state import State
from approvals.domain.steps import situations
from audit.jsontext import same

LONGEST = timedelta(days=366)


def create(ctx: CommandContext, terms: GrantTerms, made_from: str | None = None) -> tuple[Grant, bool]:
    """The acting person's grant with this key, and whether it is new. `made_from` is an approval's token."""
    grant_id = policy.digest(ctx.actor.name, terms.key)
    if existing := ctx.state.find(Grant, grant_id):
        if existing.terms != terms:
            raise Invalid("key", "You used this key for a grant with other terms.", code="key_reused")
        return existing, False
    if not ctx.now < terms.expires_at <= ctx.now + LONGEST:
        raise Invalid("expires_at", f"A grant ends in the future, and within {LONGEST.days} days.")
    try:
        conditions.checked(terms.when)
    except ValueError as error:
        raise Invalid("when", str(error)) from None
    ctx.append(f"grant:{grant_id}", events.GrantCreated(terms, made_from))
    _cover_pending(ctx, ctx.state.get(Grant, grant_id), made_from)
    return ctx.state.get(Grant, grant_id), True


def _cover_pending(ctx: CommandContext, grant: Grant, made_from: str | None) -> None:
    """The request that it was made from, then the oldest, and no more than it has uses for."""
    waiting = [ctx.state.approval_of(step) for step in ctx.state.waiting_steps() if step.agent == grant.agent]
    reserved: list[str] = []
    for approval in sorted(waiting, key=lambda approval: (approval.token != made_from, approval.requested_at)):
        run = ctx.state.run(approval.run)
        has_room = len(reserved) < grant.terms.max_uses and ctx.now < approval.expires_at
        is_covered = has_room and covers(
            ctx.state, grant.terms, made_from, ctx.step(run, approval.key), approval.args, ctx.now
        )
        if is_covered and (complete(ctx, run, approval) or approval.token == made_from):
            reserved.append(approval.token)
    if reserved:
        ctx.append(grant.stream, events.GrantReserved(tuple(reserved)), SYSTEM)


def complete(ctx: CommandContext, run: Run, approval: Approval) -> bool:
    """Approve the request if standing grants supply the votes that it lacks."""
    step = ctx.step(run, approval.key)
    needed = completing(ctx.state, run, step, step.args, approval.rules, approval.voters, ctx.now, approval.proven)
    if needed:
        ctx.record(run, events.ApprovalCovered(approval.token, votes(needed, ctx.now)))
    return bool(needed)


def revoke(ctx: CommandContext, grant: Grant, reason: str) -> None:
    if grant.revoked_at is None:
        ctx.append(grant.stream, events.GrantRevoked(reason))


def covers(state: State, terms: GrantTerms, made_from: str | None, step: Step, args: Any, now: datetime) -> bool:
    """Never a question, a step for which the agent wants a person, or one whose arguments cannot be read.

    Its condition must hold for each part of the call, unless the parts are those of the request that its author saw.
    """
    if (
        step.agent != terms.agent
        or not step.tool
        or step.proposal.ask
        or not policy.names_tool([terms.tool], step.tool)
    ):
        return False
    call, own = situations.of(state, step, args, now), state.agent(step.agent).settings.policy
    if terms.acts_for not in (None, call.person) or terms.project not in (None, call.place.project):
        return False
    if judging.allows_each_part(own, Rule(name="", when=terms.when, then="allow"), call):
        return True
    readings = own.readings(step.tool)
    seen = state.find(Approval, made_from) if made_from and readings else None
    with suppress(conditions.Unreadable):
        if seen and all(same((seen.args or {}).get(one.name), call.args.get(one.name)) for one in readings):
            return call.holds(terms.when)
    return False


def standing(state: State, run: Run, step: Step, args: Any, rules: Sequence[Match], now: datetime) -> list[Grant]:
    """The grants that vote on the step, one for each author: one that it has used, or else the first to expire."""
    if any(map(needs_a_person, rules)):
        return []
    # Trying the same step again is no new use, so a grant that it used up still counts.
    used = [state.get(Grant, grant_id) for grant_id in step.grants]
    kept = [grant for grant in used if grant.revoked_at is None and now < grant.terms.expires_at]
    usable = sorted(state.usable_grants(now, run.agent), key=lambda grant: (grant.terms.expires_at, grant.id))
    by_author: dict[str, Grant] = {}
    for grant in (*kept, *usable):
        fits = covers(state, grant.terms, grant.made_from, step, args, now)
        fits = fits and _author_saw_totals(state, grant, step, situations.of(state, step, args, now), rules)
        if grant.author not in by_author and fits and _has_use_for(state, grant, step, now):
            by_author[grant.author] = grant
    eligible = authority.eligible_for_any(state, run, step, rules) if by_author else []
    return [
        grant
        for author, grant in by_author.items()
        if author in eligible and not proofs.why_waits(state.get(Person, author), rules, now)
    ]


def needs_a_person(rule: Match) -> bool:
    return rule.error is not None or rule.confirm or rule.step_up or authority.may_have_run(rule)


def _author_saw_totals(state: State, grant: Grant, step: Step, call: policy.Situation, rules: Sequence[Match]) -> bool:
    """Its condition bounds one call. Of a total that holds others too, its author saw only one request's."""
    exceeded = [
        (rule.id, rule.reached)
        for rule in rules
        if rule.total and rule.reached is not None and rule.reached > rule.total.amount_of(call)
    ]
    if not exceeded:
        return True
    if step.approval is None or step.approval != grant.made_from:
        return False
    shown = {rule.id: rule.reached or 0 for rule in state.approval_of(step).rules}
    return all(reached <= shown.get(rule, 0) for rule, reached in exceeded)


def _has_use_for(state: State, grant: Grant, step: Step, now: datetime) -> bool:
    """A later call may not take a use that is kept for a request which the grant's author saw."""
    left = grant.terms.max_uses - grant.uses
    if left > len(grant.reserved_for) or grant.id in step.grants or step.approval in grant.reserved_for:
        return True
    return left > sum(_may_yet_use(state, grant, token, now) for token in grant.reserved_for)


def _may_yet_use(state: State, grant: Grant, token: str, now: datetime) -> bool:
    approval = state.find(Approval, token)
    if approval is None or now >= approval.expires_at:
        return False
    step = state.step_of(approval)
    is_open = step.approval == token and step.state in ("waiting", "ready") and state.run(step.run).active
    return is_open and grant.id not in step.grants


def completing(
    state: State,
    run: Run,
    step: Step,
    args: Any,
    rules: Sequence[Match],
    voters: Collection[str],
    now: datetime,
    proven: Collection[str] = (),
) -> list[Grant] | None:
    """The grants that the quorums need besides these voters, and none to spare. None if they cannot be met."""

    def enough(grants: list[Grant]) -> bool:
        return authority.quorums_met(state, run, step, rules, [*voters, *(grant.author for grant in grants)], proven)

    if enough([]):
        return []
    needed = standing(state, run, step, args, rules, now)
    if not enough(needed):
        return None
    for grant in needed[::-1]:
        if enough(rest := [other for other in needed if other is not grant]):
            needed = rest
    return needed


def votes_on(state: State, approval: Approval, now: datetime) -> tuple[Vote, ...]:
    """Its votes, with those that standing grants cast while it is pending."""
    if approval.status != "pending":
        return approval.votes
    run, step = state.run(approval.run), state.step_of(approval)
    cast = [g for g in standing(state, run, step, step.args, approval.rules, now) if g.author not in approval.voters]
    return (*approval.votes, *votes(cast, approval.requested_at))


def votes(grants: list[Grant], at: datetime) -> tuple[Vote, ...]:
    return tuple(Vote(person=g.author, at=max(at, g.created_at), reason=g.terms.reason, grant=g.id) for g in grants)


def use(ctx: CommandContext, run: Run, step: Step, grants: list[Grant]) -> None:
    """Call it straight after the step's grant, with the step as it was before."""
    for grant in grants:
        if grant.id not in step.grants:
            ctx.append(grant.stream, events.GrantUsed(run.id, ctx.current(run).seq, grant.uses + 1), SYSTEM)
