"""Opening a run. One that is opened inside another is its child, so that no subagent escapes a pause."""

import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agentpause_client import keys
from agentpause_client.drivers import Driver
from agentpause_client.errors import Refused, ReplayDiverged, RunFailed, UsageError
from agentpause_client.execution import memos, rechecks, scope, waiting
from agentpause_client.execution.journal import CHILD
from agentpause_client.execution.runtime import Runtime
from agentpause_client.execution.state import ENDINGS, Execution, Setting, Wait, check_wait, run_path
from agentpause_client.execution.waiting import Waiter
from agentpause_client.holds import Aborted, Busy, Paused
from agentpause_client.steps.invocations import Invocation
from agentpause_client.values import Json


@asynccontextmanager
async def opened(
    runtime: Runtime, driver: Driver, key: str | None, body: Json, wait: Wait | None, call: Invocation | None = None
) -> AsyncIterator[tuple[Setting, Json]]:
    """The run with this key, and how to execute it. `call` is that of its task."""
    check_wait(wait)
    parent, body = scope.enclosing_run("A task or agent.run()"), {**body, "history": True}
    if parent is None:
        record = (await runtime.portal.post(driver, "/runs", {**body, "key": keys.fit(key or uuid.uuid4().hex)})).body
        if not _is_same_work(record, body, call):
            raise UsageError(
                f"The run {key!r} exists, with another task or other arguments. "
                "Use a new key for new work, or the first task and arguments to go on with that run."
            )
        yield Setting(runtime, wait or False), record
        return
    if not key:
        raise UsageError("A child run needs a key, by which a replay of its parent finds it again. Pass key=.")
    with parent.calling("child", key):
        setting = Setting(runtime, parent.wait if wait is None else wait, parent, parent.shift)
        record = await _open_child(runtime, driver, parent, {**body, "key": keys.fit(key)}, call)
        record = await _await_worker(setting, driver, record)
        try:
            yield setting, record
        except ReplayDiverged as divergence:
            raise Paused(f"The child {key!r} is paused. {divergence}", run=record["id"]) from divergence
        except Aborted:
            if (await parent.read(driver))["status"] in ENDINGS:
                raise waiting.aborted(parent) from None
            raise RunFailed(f"The child {key!r} was aborted.", run=record["id"], status="aborted") from None


async def _open_child(runtime: Runtime, driver: Driver, parent: Execution, body: Json, call: Invocation | None) -> Json:
    note = keys.fit(CHILD + body["key"])
    if known := parent.journal.memos.get(note):
        # Opening it again would count as its heartbeat, and hide that its worker has died.
        record = await runtime.portal.get(driver, run_path(known["value"]), history=True)
    else:
        await waiting.stop_if_leaving(parent, driver, body["key"])
        if parent.record["edits"]:
            await rechecks.confirm_edits(parent, driver)
        try:
            record = (await runtime.portal.post(driver, "/runs", {**body, "parent": parent.id})).body
        except Refused as refusal:
            if refusal.code == "run_ended":
                raise waiting.aborted(parent) from None
            raise
        await memos.remember(parent, driver, note, record["id"])
    edited_since = known and any(edit["seq"] > known["seq"] for edit in parent.journal.edits)
    if not _is_same_work(record, body, call) and not (edited_since and record["task"] == body.get("task")):
        raise ReplayDiverged(f"The child {body['key']!r} began with other arguments. Compute them in run.memo().")
    return record


async def _await_worker(setting: Setting, driver: Driver, record: Json) -> Json:
    """Leave a child to the worker that has it. Its end makes the parent resumable."""
    waiter = Waiter(Execution(setting, record, is_task=True), driver)
    while record["worker"] and record["status"] not in ENDINGS:
        hold = Busy(f"The child {record['key']!r} is with a worker. Resume this run later.", run=record["id"])
        record = await waiter.poll(hold, record["seq"])
    return record


def _is_same_work(record: Json, body: Json, call: Invocation | None) -> bool:
    """A deploy may have changed the task's parameters, so only what the caller gave must agree."""
    if record["task"] != body.get("task"):
        return False
    return call.can_run_as(record["input"] or {}) if call else record["input"] is None
