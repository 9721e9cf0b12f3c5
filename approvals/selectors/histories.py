"""A page of a run's steps, memos or sleeps, and whether more follow.

Every resume reads all of these. So the JSON that is stored for steps and memos goes out as it is, unparsed.
"""

from collections.abc import Callable
from typing import Any

from django.db.models import ExpressionWrapper, F, QuerySet, TextField
from msgspec import Raw, Struct
from msgspec.json import Decoder

from approvals import models
from approvals.selectors import responses, sizes
from audit.statements import Row

_STEP_COLUMNS = ("key", "seq", "state", "tool", "attempt", "approval")
_STEP_TEXTS = (
    *("proposal", "steered_args", "attempts", "grants", "policy_versions"),
    *("instruction", "denial", "result", "error", "undo"),
)
_unparsed: Callable[[str], Any] = Raw


class _Proposal(Struct):
    args: Raw
    question: Raw


_read_proposal: Callable[[str], Any] = Decoder(_Proposal).decode
_read_attempts = Decoder(list[responses.Attempt]).decode


def steps(run_id: str, after: int, limit: int) -> tuple[list[responses.Step], bool]:
    rows, more = _steps.page(run_id, after, limit)
    return [*map(_step, rows)], more


def memos(run_id: str, after: int, limit: int) -> tuple[list[responses.Memo], bool]:
    rows, more = _memos.page(run_id, after, limit)
    return [responses.Memo(key=key, seq=seq, value=_unparsed(value)) for key, seq, value in rows], more


def sleeps(run_id: str, after: int, limit: int) -> tuple[list[responses.Sleep], bool]:
    rows, more = _sleeps.page(run_id, after, limit)
    return [responses.sleep(models.Sleep.record_of(row)) for row in rows], more


def _step(row: Row) -> responses.Step:
    key, seq, state, tool, attempt, approval, *texts, undone, would = row
    proposal, steered_args, attempts, grants, policy_versions, instruction, denial, result, error, undo = texts
    proposed = _read_proposal(proposal)
    return responses.Step(
        key=key,
        seq=seq,
        state=state,
        tool=tool,
        args=proposed.args if steered_args == "null" else _unparsed(steered_args),
        proposed_args=proposed.args,
        question=proposed.question,
        attempt=attempt,
        attempts=_read_attempts(attempts),
        approval=approval,
        grants=_unparsed(grants),
        policy_versions=_unparsed(policy_versions),
        would=would,
        instruction=_unparsed(instruction),
        denial=_unparsed(denial),
        result=_unparsed(result),
        error=_unparsed(error),
        undo=_unparsed(undo),
        undone=undone,
    )


def _text(column: str) -> Any:
    return ExpressionWrapper(F(column), TextField())


def _step_values(rows: QuerySet[models.Step]) -> QuerySet[Any, Any]:
    return rows.values_list(*_STEP_COLUMNS, *map(_text, _STEP_TEXTS), "undone", "would")


_steps = sizes.RowsOfARun(models.Step, _step_values)
_memos = sizes.RowsOfARun(models.Memo, lambda rows: rows.values_list("key", "seq", _text("value")))
_sleeps = sizes.RowsOfARun(models.Sleep, models.Sleep.record_values)
