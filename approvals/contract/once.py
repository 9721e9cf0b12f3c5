"""`once: "agent"`: one step for a key across all of an agent's runs."""

from approvals.contract import events, policy, verdicts
from approvals.contract.state import Run, SpentKey, Step
from approvals.contract.turn import Turn
from approvals.contract.verdicts import Verdict


def holder(turn: Turn, run: Run, key: str) -> Step | None:
    """The step of another run that has this key, preferring one that had an effect."""
    others = [s for s in turn.world.once_steps(run.agent, key) if s.run != run.id and _holds_key(turn, s)]
    return min(others, key=lambda step: (step.state != "done", step.proposed_at), default=None)


def taken_elsewhere(turn: Turn, run: Run, key: str) -> bool:
    """Whether a step of another run may have had this key's effect."""
    first = holder(turn, run, key)
    return erased_holder(turn, run, key) is not None or (first is not None and may_have_had_effect(first))


def _holds_key(turn: Turn, step: Step) -> bool:
    return spends_key(step) or turn.world.run(step.run).active


def spends_key(step: Step) -> bool:
    """Whether the step keeps its key after its run has ended."""
    return may_have_had_effect(step) or (step.denial is not None and step.denial.by == "person")


def may_have_had_effect(step: Step) -> bool:
    return step.state in ("done", "in_flight", "unknown")


def verdict_from(turn: Turn, run: Run, first: Step) -> Verdict:
    """The other run is only read: it has its own lock, and its own commands enforce its deadlines."""
    if outcome := verdicts.outcome_of(first):
        turn.record(run, events.StepDeduplicated(first.key, first.tool, first.run))
        return Verdict(outcome.kind, {**outcome.details, "first_run": first.run})
    known = {(awaited.key, awaited.first_run, awaited.state) for awaited in run.awaited}
    if not run.ending and (first.key, first.run, first.state) not in known:
        turn.record(run, events.OnceAwaited(first.key, first.run, first.state))
    live = first.live_attempt
    if first.state == "unknown" or (live and live.lease_expires_at <= turn.now):
        return Verdict("unknown", {"first_run": first.run})
    return Verdict("busy", {"reason": "Another run holds this key.", "first_run": first.run})


def key_digest(agent: str, key: str) -> str:
    return policy.digest("once", agent, key)


def erased_holder(turn: Turn, run: Run, key: str) -> SpentKey | None:
    return turn.world.spent_key(key_digest(run.agent, key))


def verdict_from_erased(turn: Turn, run: Run, key: str, tool: str | None, spent: SpentKey) -> Verdict:
    turn.record(run, events.StepDeduplicated(key, tool, spent.run))
    details = {"instruction": None, "first_run": spent.run, "erased": True}
    if spent.how == "done":
        return Verdict("done", {"result": None, "args": None, "undone": False, **details})
    return Verdict("denied", {"by": "person", "reason": "It was denied in a run that has been erased.", **details})


def review(turn: Turn, run: Run) -> None:
    """Let the run move once a step that it waits for has."""
    for awaited in run.awaited:
        first = turn.world.find(Step, awaited.first_run, awaited.key)
        if first is None or first.state != awaited.state or not _holds_key(turn, first):
            turn.record(run, events.OnceMoved(awaited.key))
