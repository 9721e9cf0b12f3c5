"""A person's no stands for the same call under any key, since a model makes a call again under a new id."""

from collections.abc import Collection
from typing import Any

from approvals.domain import events
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.records import Approval, Proposal, Run, Step
from audit.jsontext import same


def standing(
    ctx: CommandContext, run: Run, proposal: Proposal, prompt: str, incidental: Collection[str]
) -> Step | None:
    """The step that a person denied as this very call, unless the run was edited or its user has spoken since."""
    if not (run.hold_seq and proposal.tool):
        return None
    wanted = _without(proposal.args, incidental)
    for approval in ctx.state.refused_approvals(run):
        step = ctx.step(run, approval.key)
        if step.tool == proposal.tool and step.state == "denied" and not _edited_since(run, approval):
            is_same = any(same(_without(args, incidental), wanted) for args in (step.proposal.args, approval.args))
            # A prompt counts only once the model has heard the denial: "go on" is often how it comes to hear it.
            if is_same and step.denied_under in (None, prompt):
                return step
    return None


def repeat(ctx: CommandContext, run: Run, step: Step, first: Step, prompt: str) -> Step:
    assert first.denial is not None
    denied = events.StepDenied(step.key, step.attempt or "", first.denial, (), first.policy_versions, first.key, prompt)
    ctx.record(run, denied, SYSTEM)
    return ctx.step(run, step.key)


def _edited_since(run: Run, approval: Approval) -> bool:
    edit = run.last_edit
    return edit is not None and edit.seq > approval.seq and edit.at >= (approval.closed_at or edit.at)


def _without(args: dict[str, Any] | None, names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in (args or {}).items() if name not in names}
