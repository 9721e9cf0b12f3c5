"""Changing who is accountable for a run."""

from approvals.domain import events
from approvals.domain.approvals import authority, escalations, notifications, quorums
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.control import pauses
from approvals.domain.dormancy import obligations
from approvals.domain.records import Person, Run
from approvals.domain.refusals import Conflict, Invalid


def reassign(ctx: CommandContext, run: Run, owner: str, reason: str) -> None:
    person = ctx.state.find(Person, owner)
    to_self = owner == ctx.actor.name
    if person is None or not person.is_active or not (person.is_approver or to_self):
        raise Invalid("owner", "The new owner must be an active person with the approver role.")
    if owner != run.owner or run.taken_over:
        ctx.record(run, events.RunReassigned(owner, may_vote=not to_self or _has_vote(ctx, run), reason=reason))
        _brief(ctx, run, owner)
        _tell(ctx, run, run.owner, f"{ctx.actor.name} made {owner} the owner of this run: “{reason}”")


def take_over(ctx: CommandContext, run: Run, reason: str, force: bool = False) -> None:
    if run.taken_over and run.owner != ctx.actor.name:
        raise Conflict("taken_over", f"{run.owner} has taken this run over. An administrator can reassign it.")
    pauses.pause_run(ctx, run, pauses.PauseOrder(reason, force=force))
    if not run.taken_over:
        ctx.record(run, events.RunTakenOver(may_vote=_has_vote(ctx, run), reason=reason))
        _brief(ctx, run, ctx.actor.name)
        _tell(ctx, run, run.owner, f"{ctx.actor.name} took this run over and paused it: “{reason}”")


def give_back(ctx: CommandContext, username: str) -> None:
    """The runs that someone who has left had taken over return to their agents' owners. Their pauses stand."""
    for run in ctx.state.runs_taken_over_by(username):
        owner, reason = ctx.state.agent(run.agent).owner, f"{username}, who had taken it over, was deactivated."
        run = ctx.record(run, events.RunReassigned(owner, may_vote=True, reason=reason), SYSTEM)
        if run.active:
            _brief(ctx, run, owner)
            still = " It is still paused." if run.pauses else ""
            escalations.escalate(ctx, run, "handed_over", "", f"This run has returned to {owner}: {reason}{still}")


def _tell(ctx: CommandContext, run: Run, former: str, message: str) -> None:
    """The owner who loses it, and the agent's owner if it was once theirs, unless they did this themselves."""
    run = ctx.current(run)
    losers = dict.fromkeys([former, *({ctx.state.agent(run.agent).owner} & set(run.former_owners))])
    if told := authority.active(ctx.state, (name for name in losers if name not in (ctx.actor.name, run.owner))):
        escalations.escalate(ctx, run, "handed_over", "", message, told)
    else:
        escalations.resolve(ctx, run, "handed_over")


def _brief(ctx: CommandContext, run: Run, owner: str) -> None:
    """A new owner hears of what is open in the whole tree."""
    for member in [ctx.current(run), *ctx.state.active_descendants(run)]:
        quorums.watch(ctx, member, member.pending)
        escalations.readdress(ctx, member)
        obligations.review(ctx, member)
        notifications.announce_pending(ctx, member, owner)


def _has_vote(ctx: CommandContext, run: Run) -> bool:
    return ctx.actor.name in authority.default_voters(ctx.state, run)
