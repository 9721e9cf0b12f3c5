"""Erasing a run and the runs below it, and the legal holds that forbid it."""

import re

from approvals.domain import events, policy
from approvals.domain.approvals import grants
from approvals.domain.context import CommandContext
from approvals.domain.evidence.records import Spending
from approvals.domain.records import PORTAL_STREAM, Agent, Approval, Grant, LegalHold, Run, Step
from approvals.domain.refusals import Conflict, NotFound
from approvals.domain.runs import lifecycle
from approvals.domain.state import State
from approvals.domain.steps import once

_MADE_ON_A_PAGE = re.compile(r"[0-9]+-[0-9a-f]{32}")


def erase(ctx: CommandContext, run: Run, reason: str) -> list[str]:
    """Returns the ids of the runs that were erased."""
    if refusal := why_not(ctx.state, run):
        raise refusal
    tree = [run, *ctx.state.descendants(run)]
    agents = sorted(ctx.state.agents_in_tree(run))
    above = {member.id: tuple(other.agent for other in ctx.state.lineage(member)[1:]) for member in tree}
    for member in tree:
        assert member.ending
        for grant in grants_made_from(ctx.state, member):
            ctx.append(
                grant.stream, events.GrantErased(member.id, grant.author, grant.agent, grant.created_at, grant.uses)
            )
        steps, tallies, granted = ctx.state.remains(member, ctx.now)
        spent: dict[str, Spending] = {lifecycle.key_digest(member.agent, member.parent, member.key): member.ending}
        for step in filter(once.spends_key, steps):
            shared = [once.key_digest(agent, step.key, step.tool) for agent in agents]
            for digest in (once.key_digest(step.agent, step.key), *shared):
                spent[digest] = "done" if step.state == "done" else "denied"
        last_grants = {policy.digest(tool): time for tool, time in granted.items()}
        erased = events.RunErased(member.agent, reason, spent, tuple(tallies), above[member.id], last_grants)
        ctx.append(member.stream, erased)
    return [member.id for member in tree]


def grants_made_from(state: State, run: Run) -> list[Grant]:
    """Their conditions are copies of its arguments."""

    def is_source(approval: Approval, grant: Grant) -> bool:
        if grant.made_from or not _MADE_ON_A_PAGE.fullmatch(grant.terms.key):
            return grant.made_from == approval.token
        # 0.1.0 did not record which request it was.
        step = state.get(Step, run.id, approval.key)
        return approval.requested_at <= grant.created_at and grants.covers(
            state, grant.terms, approval.token, step, approval.args, approval.requested_at
        )

    since = [grant for grant in state.grants_made_since(run.agent, run.opened_at) if not grant.is_erased]
    approvals = state.approvals_of(run) if since else []
    return [grant for grant in since if any(is_source(approval, grant) for approval in approvals)]


def why_not(state: State, run: Run) -> Conflict | None:
    if holds := holds_on(state, run):
        return Conflict("legal_hold", f"The legal hold {holds[0].id} covers this run: {holds[0].reason}")
    for member in [run, *state.descendants(run)]:
        which = "The run" if member.id == run.id else f"The run {member.id}, under this one,"
        if member.active:
            return Conflict("not_ended", f"{which} has not ended, or still has something in flight or to undo.")
        if member.unknown:
            return Conflict("unknown_outcome", f"{which} has a step whose outcome is unknown. Settle it first.")
    return None


def holds_on(state: State, run: Run) -> list[LegalHold]:
    """Those on the portal, and on any run above or below this one or its agent."""
    holds = state.legal_holds()
    related = [*state.lineage(run), *state.descendants(run)] if holds else []
    subjects = {PORTAL_STREAM, *(other.stream for other in related), *(f"agent:{other.agent}" for other in related)}
    return [hold for hold in holds if hold.subject in subjects]


def place_hold(ctx: CommandContext, hold_id: str, subject: str, reason: str) -> LegalHold:
    kind, _, name = subject.partition(":")
    if subject != PORTAL_STREAM and ctx.state.find(Run if kind == "run" else Agent, name) is None:
        raise NotFound(kind)
    if placed := next((h for h in ctx.state.legal_holds() if (h.subject, h.reason) == (subject, reason)), None):
        return placed
    ctx.append(f"legal_hold:{hold_id}", events.LegalHoldPlaced(subject, reason))
    return ctx.state.get(LegalHold, hold_id)


def lift_hold(ctx: CommandContext, hold_id: str, reason: str) -> None:
    hold = ctx.state.find(LegalHold, hold_id)
    if hold is None:
        raise NotFound("legal hold")
    if hold.lifted_at is None:
        ctx.append(f"legal_hold:{hold_id}", events.LegalHoldLifted(reason))
