"""Sleeping on purpose, and what a run must do on waking before its code goes on."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

from agentpause_client import keys
from agentpause_client.drivers import Driver
from agentpause_client.errors import Refused, Unavailable, UsageError, require_known
from agentpause_client.execution import edits, memos, obligations, rechecks, scope, waiting
from agentpause_client.execution.journal import WOKE
from agentpause_client.execution.obligations import Obligation
from agentpause_client.execution.state import ENDINGS, Execution
from agentpause_client.execution.waiting import Waiter
from agentpause_client.holds import Busy, Hold
from agentpause_client.values import Json, round_trip

logger = logging.getLogger("agentpause_client")
BRANCH_POLL_SECONDS = 1
SLEEP_REFUSED = (
    "Its dormancy budget is spent, or the sleep has become unsound. Its owner can extend the budget and resume it, "
    "to let it sleep, or only resume it, to keep it awake."
)


class SleepTerms(TypedDict):
    type: Literal["predictive", "consequential", "peer_requested"]
    reason: str
    resume_condition: str
    max_seconds: int
    safety_contact: str
    signal: NotRequired[str | None]
    heartbeat_seconds: NotRequired[int | None]
    notes: NotRequired[Any]
    obligations: NotRequired[Sequence[Obligation] | None]


@dataclass(frozen=True)
class Waking:
    """How a sleep ended. With `woken_by == "budget"` it never began. `data` is the signal's."""

    woken_by: Literal["timer", "signal", "person", "budget"]
    notes: Any
    obligations: list[Obligation]
    data: Any


async def sleep(execution: Execution, driver: Driver, key: str, terms: SleepTerms) -> Waking:
    scope.enclosing_run("run.sleep()")
    request = _request(execution, key, terms)
    with execution.calling("sleep", key):
        if (note := keys.fit(WOKE + key)) in execution.journal.memos:
            return _waking(execution.journal.sleeps[request["key"]])
        if terms.get("heartbeat_seconds") and "heartbeat_seconds" not in request:
            logger.warning("Sleep %r promises no heartbeats, because only wait=True keeps a process for them.", key)
        waiter = Waiter(execution, driver)
        try:
            verdict = await _until_awake(execution, driver, request, waiter)
        except Refused:
            execution.forget_call("sleep", key)
            raise
        await _get_up(execution, driver, key, waiter)
        # Replays that pass this sleep later must not check again: they may be inside a prohibited interruption.
        remembered = await memos.remember(execution, driver, note, None)
        execution.shift.progressed = True
        await waiting.heed(execution, driver, remembered["status"])
        return _waking(verdict)


def _request(execution: Execution, key: str, terms: SleepTerms) -> Json:
    if missing := SleepTerms.__required_keys__ - terms.keys():
        raise UsageError(f"run.sleep() also needs {', '.join(sorted(missing))}.")
    require_known(terms, SleepTerms.__annotations__, "run.sleep()")
    given = {**terms, "key": keys.fit(key), "obligations": obligations.as_json(terms.get("obligations"))}
    if execution.wait is not True:
        given["heartbeat_seconds"] = None
    return dict(round_trip({name: value for name, value in given.items() if value is not None}, f"The sleep {key!r}"))


async def _until_awake(execution: Execution, driver: Driver, request: Json, waiter: Waiter) -> Json:
    while True:
        await waiting.stop_if_leaving(execution, driver, request["key"])
        try:
            verdict = await _ask(execution, driver, request)
            if verdict["verdict"] == "awake":
                return verdict
            held = await _hold(execution, driver, request["key"], verdict)
        except Unavailable as outage:
            await waiter.outlast(outage)
        else:
            await waiter.sit_out(held, verdict["seq"])


async def _ask(execution: Execution, driver: Driver, request: Json) -> Json:
    """The verdict, with the two conflicts that time resolves as verdicts too."""
    while True:
        seq, was_stepping = execution.seq, execution.under_way["step"]
        try:
            return (await execution.post(driver, "sleep", request)).body
        except Refused as refusal:
            if refusal.code == "already_dormant":
                return {"verdict": "dormant", "seq": seq}
            if refusal.code != "in_flight":
                raise
        if not (was_stepping or execution.under_way["step"]):
            return {"verdict": "in_flight", "seq": seq}
        # A step of another branch ends with nobody's help, so it is no reason to give the run up.
        await execution.read(driver, after=seq, wait=BRANCH_POLL_SECONDS)


async def _hold(execution: Execution, driver: Driver, key: str, verdict: Json) -> Hold:
    match verdict["verdict"]:
        case "escalated":
            return waiting.paused(execution, key, SLEEP_REFUSED)
        case "in_flight":
            message = f"Sleep {key!r} cannot begin during a step or a prohibited interruption. Resume the run after it."
            return Busy(message, run=execution.id, key=key)
    return await waiting.hold_on_run(execution, driver, key, verdict["verdict"])


async def _get_up(execution: Execution, driver: Driver, key: str, waiter: Waiter) -> None:
    """The portal would ask for a recheck only at the next step, which a memo, a child or the end may precede."""
    while True:
        record = await execution.read(driver)
        edits.require_unchanged(execution, record)
        execution.record = {**execution.record, "obligations": record["obligations"]}
        if record["status"] in ENDINGS or record["open_interruptions"]:
            return
        if record["pauses"]:
            await waiter.sit_out_pause(record, key)
        elif not (record["credentials"] or record["edits"]) or await rechecks.recheck(execution, driver, record):
            return


def _waking(stored: Json) -> Waking:
    promised = obligations.from_json(stored["obligations"])
    return Waking(stored["woken_by"], deepcopy(stored["notes"]), promised, deepcopy(stored["data"]))
