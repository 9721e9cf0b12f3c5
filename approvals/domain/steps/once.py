"""`once: "agent"`: one step for a key across all of an agent's runs, and the trees that those are in."""

from approvals.domain import events, policy
from approvals.domain.context import CommandContext
from approvals.domain.records import Proposal, Run, SpentKey, Step
from approvals.domain.steps import verdicts
from approvals.domain.steps.verdicts import Verdict


def holder(ctx: CommandContext, run: Run, key: str, proposal: Proposal) -> Step | None:
    """The step of another run that has this key, preferring one that had an effect, or may have."""

    def binds(step: Step) -> bool:
        if step.agent == run.agent or step.tool != proposal.tool:
            return step.agent == run.agent
        # An agent in both trees is told that the step is done, and one tree must not get two answers.
        return not state.agents_in_tree(run).isdisjoint(state.agents_in_tree(state.run(step.run)))

    state = ctx.state
    others = [s for s in state.once_steps(key) if s.run != run.id and binds(s) and _holds_key(ctx, s)]
    return min(others, key=lambda s: (s.state != "done", not may_have_had_effect(s), s.proposed_at), default=None)


def taken_elsewhere(ctx: CommandContext, run: Run, key: str, proposal: Proposal) -> bool:
    """Whether a step of another run may have had this key's effect."""
    first = holder(ctx, run, key, proposal)
    return erased_holder(ctx, run, key, proposal) is not None or (first is not None and may_have_had_effect(first))


def _holds_key(ctx: CommandContext, step: Step) -> bool:
    """After its run's end, only a prohibited interruption could still grant the step."""
    run = ctx.state.run(step.run)
    return spends_key(step) or not run.ending or bool(run.interruptions)


def spends_key(step: Step) -> bool:
    """Whether the step keeps its key after its run has ended."""
    return may_have_had_effect(step) or (step.denial is not None and step.denial.by == "person")


def may_have_had_effect(step: Step) -> bool:
    return step.state in ("done", "in_flight", "unknown")


def verdict_from(ctx: CommandContext, run: Run, first: Step) -> Verdict:
    """The other run is only read: it has its own lock, and its own commands enforce its deadlines."""
    if outcome := verdicts.outcome_of(first):
        ctx.record(run, events.StepDeduplicated(first.key, first.tool, first.run))
        if ctx.acts_for and all(
            above.acts_for != ctx.acts_for for above in ctx.state.lineage(ctx.state.run(first.run))
        ):
            return _bare(outcome.kind, first.run, "It was denied in a run for someone else.")
        return Verdict(outcome.kind, {**outcome.details, "first_run": first.run})
    known = {(awaited.key, awaited.first_run, awaited.state) for awaited in run.awaited}
    if not run.ending and (first.key, first.run, first.state) not in known:
        ctx.record(run, events.OnceAwaited(first.key, first.run, first.state))
    live = first.live_attempt
    if first.state == "unknown" or (live and live.lease_expires_at <= ctx.now):
        return Verdict("unknown", {"first_run": first.run})
    return Verdict("busy", {"reason": "Another run holds this key.", "first_run": first.run})


def key_digest(agent: str, key: str, tool: str | None = None) -> str:
    """With a `tool`, for a step in one of this agent's trees."""
    return policy.digest("once", agent, key, *filter(None, [tool]))


def erased_holder(ctx: CommandContext, run: Run, key: str, proposal: Proposal) -> SpentKey | None:
    agents = sorted(ctx.state.agents_in_tree(run)) if proposal.once else []
    digests = [key_digest(run.agent, key), *(key_digest(agent, key, proposal.tool) for agent in agents)]
    return next(filter(None, map(ctx.state.spent_key, digests)), None)


def verdict_from_erased(ctx: CommandContext, run: Run, key: str, tool: str | None, spent: SpentKey) -> Verdict:
    ctx.record(run, events.StepDeduplicated(key, tool, spent.run))
    return _bare("done" if spent.how == "done" else "denied", spent.run, "It was denied in a run that has been erased.")


def _bare(kind: verdicts.Kind, first_run: str, denial: str) -> Verdict:
    """An outcome with none of its data, which is erased or is not for this token."""
    details = {"instruction": None, "first_run": first_run, "erased": True}
    if kind == "denied":
        return Verdict(kind, {"by": "person", "reason": denial, **details})
    return Verdict(kind, {"result" if kind == "done" else "error": None, "args": None, "undone": False, **details})


def review(ctx: CommandContext, run: Run) -> None:
    """Let the run move once a step that it waits for has."""
    for awaited in run.awaited:
        first = ctx.state.find(Step, awaited.first_run, awaited.key)
        if first is None or first.state != awaited.state or not _holds_key(ctx, first):
            ctx.record(run, events.OnceMoved(awaited.key))
