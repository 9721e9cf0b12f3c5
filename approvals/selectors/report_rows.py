"""A governed action as a row of CSV. The columns' names and order are public."""

import csv
import io
import json
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone

from approvals import masking
from approvals.selectors.stories import Say, Story
from audit import jsontext

BYTE_ORDER_MARK = "\ufeff".encode()  # without it, Excel reads the file in the machine's own code page
_LONGEST = 32_000  # Excel holds 32,767 UTF-16 units in a cell
# = + - @, with their full-width, small, raised, lowered and Hebrew forms, and the minus sign.
_SIGNS = r"=+\-@\uff1d\uff0b\uff0d\uff20\ufe66\ufe62\ufe63\ufe6b\u207c\u207a\u207b\u208c\u208a\u208b\ufb29\u2212"
_FORMULA = rf"""(?=[ "']*+[{_SIGNS}])"""
_CELL_STARTS = re.compile(rf"(?:^|(?<=;)){_FORMULA}")
_SEMICOLONS = re.compile(rf";{_FORMULA}")
_UNUSUAL = re.compile(r"[^ -~]")


def as_json(value: Any) -> str:
    """Spelt so that `line` need change nothing inside it, which leaves it valid and exact."""
    return _SEMICOLONS.sub(r"\\u003b", jsontext.dumps(value))


def line(texts: Iterable[str]) -> bytes:
    written = io.StringIO()
    csv.writer(written, quoting=csv.QUOTE_ALL).writerow(map(_cell, texts))
    return written.getvalue().encode()


def _cell(text: str) -> str:
    # A tab or a line break would start a new cell for a reader that has lost track of the quotes.
    safe = _CELL_STARTS.sub("'", _UNUSUAL.sub(_escaped, masking.text(text, _LONGEST)[: _LONGEST + 1]))
    units = safe.encode("utf-16-le")
    if len(units) <= 2 * _LONGEST:
        return safe
    kept = units[: 2 * _LONGEST].decode("utf-16-le", errors="ignore")
    return f"{kept} [CUT from {len(text)} characters. The run's receipt has them all.]"


def _escaped(found: re.Match[str]) -> str:
    return found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1].replace("\x7f", r"\u007f")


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
    ended_at = {"done": step.done_at, "failed": step.failed_at, "denied": story.decided_at}.get(step.state)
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
