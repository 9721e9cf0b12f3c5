"""The tool `watch_run`, and a watch as an MCP task."""

from datetime import timedelta
from typing import Any

from approvals.access import Caller
from approvals.commands.deadlines import read_run
from approvals.domain.records import Run
from approvals.domain.refusals import NotFound
from approvals.domain.state import State
from approvals.interop.watchers import summary, watches
from approvals.interop.watchers.jsonrpc import INVALID_PARAMS, MISSING_CAPABILITY, Message, RpcError
from approvals.interop.watchers.watches import Watch
from audit import journal, jsontext

EXTENSION = "io.modelcontextprotocol/tasks"
POLL_INTERVAL_MS = 2000
TOOL = {
    "name": "watch_run",
    "title": "Watch a run",
    "description": (
        "Says whether an agent's run is running, waiting for a person, paused, dormant on purpose, lost or ended. "
        "For a client that declares tasks, it returns a task that ends when the run does."
    ),
    "inputSchema": {
        "type": "object",
        "properties": {"run_id": {"type": "string", "description": "The run's id in the portal"}},
        "required": ["run_id"],
        "additionalProperties": False,
    },
    "annotations": {"readOnlyHint": True, "openWorldHint": False},
}

Json = dict[str, Any]


def call_tool(caller: Caller, message: Message) -> Json:
    if message.params.get("name") != TOOL["name"]:
        raise RpcError(INVALID_PARAMS, "No such tool. The only one is watch_run.", status=200)
    arguments = message.params.get("arguments")
    if not isinstance(arguments, dict) or arguments.keys() != {"run_id"} or not isinstance(arguments["run_id"], str):
        return _tool_error("watch_run takes one argument: run_id, a string.")
    try:
        state, run = read_run(caller, arguments["run_id"])
    except NotFound as refusal:
        return _tool_error(refusal.detail)
    if EXTENSION not in message.extensions or run.ending:
        return _result(run, summary.payload(state, run))
    return {**_task(watches.start(caller, run.id), state, run), "resultType": "task"}


def get(caller: Caller, message: Message) -> Json:
    watch, state, run = _watched(caller, message)
    task = _task(watch, state, run)
    if watch.is_cancelled:
        del task["_meta"]
        return {**task, "status": "cancelled", "statusMessage": "The watch was cancelled. The run was not."}
    if run.ending:
        result = {**_result(run, task["_meta"][summary.EXTENSION]), "resultType": "complete"}
        return {**task, "status": "completed", "result": result}
    return task


def update(caller: Caller, message: Message) -> Json:
    """A watch asks for no input, and answers to requests that are not outstanding are to be ignored."""
    _watched(caller, message)
    if not isinstance(message.params.get("inputResponses"), dict):
        raise RpcError(INVALID_PARAMS, "inputResponses must be an object.", status=200)
    return {}


def cancel(caller: Caller, message: Message) -> Json:
    watch, _, run = _watched(caller, message)
    if not run.ending:
        watch.cancel()
    return {}


def _watched(caller: Caller, message: Message) -> tuple[Watch, State, Run]:
    if EXTENSION not in message.extensions:
        required: Json = {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}
        raise RpcError(MISSING_CAPABILITY, f"The request must declare the extension {EXTENSION}.", required)
    try:
        watch = watches.find(caller, str(message.params.get("taskId")))
        return watch, *read_run(caller, watch.run)
    except NotFound:
        raise RpcError(INVALID_PARAMS, "No such task. Call watch_run for a new one.", status=200) from None


def _task(watch: Watch, state: State, run: Run) -> Json:
    changed_at = journal.read(run.stream).filter(seq=run.seq).values_list("time", flat=True).get()
    return {
        "taskId": watch.id,
        "status": "working",
        "statusMessage": summary.sentence(run),
        "createdAt": watch.created_at,
        "lastUpdatedAt": max(watch.created_at, changed_at),
        "ttlMs": watches.LIFETIME // timedelta(milliseconds=1),
        "pollIntervalMs": POLL_INTERVAL_MS,
        "_meta": {summary.EXTENSION: summary.payload(state, run)},
    }


def _result(run: Run, payload: summary.Payload) -> Json:
    facts = {"runId": run.id, "agent": run.agent, "state": payload.state, "result": run.result, "dormancy": payload}
    return {
        "content": [{"type": "text", "text": text} for text in (summary.sentence(run), jsontext.dumps(facts))],
        "structuredContent": facts,
        "isError": run.ending in ("failed", "aborted"),
        "_meta": {summary.EXTENSION: payload},
    }


def _tool_error(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": True}
