"""A governed action as a row. The columns' names and order are public."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone

from approvals import masking
from approvals.actions.auditing.reports.cells import as_json
from approvals.actions.auditing.reports.stories import Say, Story


class Row(NamedTuple):
    requested_at: str
    agent: str
    run: str
    entry: str
    step: str = ""
    tool: str = ""
    question: str = ""
    on_behalf_of: str = ""
    requested_arguments: str = ""
    executed_arguments: str = ""
    rules: str = ""
    policy_versions: str = ""
    decision: str = ""
    decided_by: str = ""
    reason: str = ""
    decided_at: str = ""
    seconds_to_decide: str = ""
    seconds_to_finish: str = ""
    outcome: str = ""
    detail: str = ""
    history: str = ""


def stamp(moment: datetime | None) -> str:
    return timezone.localtime(moment).isoformat(timespec="seconds") if moment else ""


def told(row: Row, story: Story, *, acts_for: str | None, run_is_active: bool) -> Row:
    step, question = story.step, story.step.proposal.question
    ended_at = {"done": step.done_at, "failed": story.failed_at, "denied": story.decided_at}.get(step.state)
    details = {"done": step.result, "failed": step.error}
    return row._replace(
        step=step.key,
        tool=step.tool or "",
        question=question.prompt if question else "",
        on_behalf_of=step.acts_for or acts_for or "",
        requested_arguments=_json(step.proposal.args),
        executed_arguments=_json(story.executed_args),
        rules=_each(f"{rule.name} ({rule.then})" for rule in story.rules),
        policy_versions=_each(f"{agent} v{version}" for agent, version in story.policy_versions),
        decision=story.decision,
        decided_by=_each(story.deciders),
        reason=story.reason,
        decided_at=stamp(story.decided_at),
        seconds_to_decide=_seconds(step.proposed_at, story.decided_at),
        seconds_to_finish=_seconds(step.proposed_at, ended_at),
        outcome=_outcome(story, run_is_active),
        detail=_json(details.get(step.state)),
        history=_json([_say(say) for say in story.says] or None),
    )


def _outcome(story: Story, run_is_active: bool) -> str:
    step = story.step
    if step.undone:
        return "undone"
    if step.state == "denied" and story.decision == "expired":
        return "expired"
    return "not_run" if step.state == "ready" and not run_is_active else step.state


def _say(say: Say) -> dict[str, Any]:
    return {name: value for name, value in {**say._asdict(), "at": stamp(say.at)}.items() if value is not None}


def _json(value: Any) -> str:
    return "" if value is None else as_json(masking.value(value))


def _each(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))


def _seconds(start: datetime, end: datetime | None) -> str:
    """Whole, because a spreadsheet's locale decides what a point means."""
    return str(max(round((end - start).total_seconds()), 0)) if end else ""
