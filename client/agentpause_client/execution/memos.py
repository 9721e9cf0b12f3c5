"""What a run keeps besides its steps: memos for its own replays, and checkpoints for people."""

from collections.abc import Callable
from functools import partial
from typing import Any

from agentpause_client import keys
from agentpause_client.drivers import Driver
from agentpause_client.errors import Refused, UsageError
from agentpause_client.execution import edits, rechecks, scope, waiting
from agentpause_client.execution.journal import CHECKPOINT, OWN
from agentpause_client.execution.state import Execution
from agentpause_client.values import Json, copied, round_trip


async def memo(
    execution: Execution, driver: Driver, key: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: Json
) -> Any:
    scope.enclosing_run("run.memo()")
    if not callable(function):
        raise UsageError('run.memo() calls the function itself. Write run.memo("key", function, *arguments).')
    if keys.checked(key).startswith(OWN):
        raise UsageError(f"Memo keys that start with {OWN!r} are the client's own. Choose another.")
    stored_as = execution.journal.memo_key(keys.fit(key))
    if stored := execution.journal.memos.get(stored_as):
        execution.note_call("memo", key)
        return copied(stored["value"])
    with execution.calling("memo", key):
        await waiting.stop_if_leaving(execution, driver, key)
        compute = partial(function, *args, **kwargs)
        try:
            with scope.inside("memo"):
                value = round_trip(await driver.call(compute), f"The value of the memo {key!r}")
        except Exception:
            execution.forget_call("memo", key)
            raise
        remembered = await remember(execution, driver, stored_as, value)
        execution.shift.progressed = True
        await waiting.heed(execution, driver, remembered["status"])
        return remembered["value"]


async def remember(execution: Execution, driver: Driver, key: str, value: Any) -> Json:
    try:
        return (await execution.post(driver, "memos", {"key": key, "value": value})).body
    except Refused as refusal:
        if refusal.code == "run_ended":
            raise waiting.aborted(execution) from None
        raise


async def checkpoint(execution: Execution, driver: Driver, key: str, fields: Json) -> None:
    with execution.calling("checkpoint", key, again=True):
        # The portal does not list checkpoints, so a note saves each replay a request for every one of them.
        if (note := keys.fit(CHECKPOINT + key)) in execution.journal.memos:
            return
        # The task may replace what a person wrote, but not unseen.
        given = {name: value for name, value in fields.items() if value is not None and name not in execution.unread}
        body = {"key": keys.fit(key), **round_trip(given, f"The checkpoint {key!r}")}
        if record := await _store(execution, driver, body):
            written = {name: record[name] for name in ("plan", "context", "obligations") if name in body}
            execution.record = {**execution.record, **written}
            execution.checkpointed_seq = max(execution.checkpointed_seq, record["seq"])
            await remember(execution, driver, note, None)
            edits.require_delivered(execution, record["edits"])
        await waiting.heed(execution, driver, record["status"] if record else "aborted")


async def _store(execution: Execution, driver: Driver, body: Json) -> Json | None:
    """None if the run has ended, which must not keep it from finishing a prohibited interruption."""
    while True:
        try:
            return (await execution.post(driver, "checkpoint", body)).body
        except Refused as refusal:
            if refusal.code == "run_ended":
                return None
            if refusal.code != "edit_unconfirmed":
                raise
        await rechecks.confirm_edits(execution, driver)
