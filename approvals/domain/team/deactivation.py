"""What goes with a person who is deactivated. None of it comes back if they are activated again."""

from approvals.domain import events
from approvals.domain.approvals import escalations, grants
from approvals.domain.context import CommandContext
from approvals.domain.dormancy import obligations
from approvals.domain.records import Person, Step
from approvals.domain.runs import ownership


def revoke_all(ctx: CommandContext, username: str, reason: str) -> None:
    """Whatever acts in their name without their signing in."""
    for token in ctx.state.tokens_of(username):
        if token.works(ctx.now):
            ctx.append(f"token:{token.id}", events.TokenRevoked(reason))
    for grant in ctx.state.grants_by(username, ctx.now):
        grants.revoke(ctx, grant, reason)
    if ctx.state.get(Person, username).slack:
        ctx.append(f"person:{username}", events.SlackUnlinked(reason))


def deactivate(ctx: CommandContext, username: str) -> None:
    state = ctx.state
    revoke_all(ctx, username, f"{username} was deactivated.")
    for step in state.unused_steps():
        if username in (step.clearance.voters if step.clearance else _pending_voters(ctx, step)):
            ctx.record(state.run(step.run), events.VoteVoided(step.key, username))
    ownership.give_back(ctx, username)
    for run in state.runs_escalated_to(username):
        escalations.readdress(ctx, run)
        obligations.review(ctx, run)


def _pending_voters(ctx: CommandContext, step: Step) -> tuple[str, ...]:
    return ctx.state.approval_of(step).voters if step.stage == "waiting" else ()
