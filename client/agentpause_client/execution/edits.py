"""A person's edits: shown to an execution before the user's code starts, and confirmed by no other."""

from dataclasses import dataclass
from typing import Any

from agentpause_client.drivers import Driver
from agentpause_client.execution.journal import EDIT
from agentpause_client.execution.state import Execution
from agentpause_client.holds import Edited
from agentpause_client.values import Json, same

EDITABLE = ("plan", "context", "instruction")


@dataclass(frozen=True)
class Edit:
    """One change by a person. What they left alone is None."""

    by: str
    reason: str
    plan: list[Any] | None
    context: dict[str, Any] | None
    instruction: str | None


async def deliver(execution: Execution, driver: Driver) -> None:
    """The portal lists an edit only until it is confirmed, so it is noted for replays, with the memos it voids."""
    journal = execution.journal
    for edit in execution.record["edits"]:
        if (key := f"{EDIT}{edit['seq']}") not in journal.memos:
            note = {**edit, "redo": journal.unspent_memos()}
            journal.edits.append((await execution.post(driver, "memos", {"key": key, "value": note})).body["value"])
    if not journal.edits:
        return
    # An earlier execution may have confirmed it on the way to a question, with no effect proposed since.
    latest = max((step["seq"] for step in journal.steps.values() if step["tool"]), default=0)
    execution.unread = {name for edit in journal.edits if edit["seq"] > latest for name in EDITABLE if name in edit}


def require_delivered(execution: Execution, edits: list[Json]) -> None:
    delivered = {edit["seq"] for edit in execution.journal.edits}
    if any(edit["seq"] not in delivered for edit in edits):
        raise _edited(execution)


def require_unchanged(execution: Execution, record: Json) -> None:
    """Another process may have confirmed an edit already, so the contents are compared too."""
    if record["open_interruptions"] or execution.ended:
        return
    require_delivered(execution, record["edits"])
    # A checkpoint by another branch changes the portal's copy and this one at different moments.
    in_step = not execution.under_way["checkpoint"] and record["seq"] >= execution.checkpointed_seq
    compared = ("plan", "context", "instructions") if in_step else ("instructions",)
    differs = not all(same(record[name], execution.record[name]) for name in compared)
    if differs or set(record["undo_queue"]) - set(execution.record["undo_queue"]):
        raise _edited(execution)


def all_edits(execution: Execution) -> list[Edit]:
    return [
        Edit(edit["by"], edit["reason"], edit.get("plan"), edit.get("context"), edit.get("instruction"))
        for edit in execution.journal.edits
    ]


def _edited(execution: Execution) -> Edited:
    message = f"A person changed run {execution.id} after this code read it. Enter the run again to see the change."
    return Edited(message, run=execution.id)
