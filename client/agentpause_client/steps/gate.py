"""Asking to act, and reporting how it went. Nothing here runs a tool, so any caller can work between the two."""

import uuid
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from agentpause_client import tracing
from agentpause_client.drivers import Driver
from agentpause_client.errors import Refused, Unavailable
from agentpause_client.execution import rechecks, waiting
from agentpause_client.execution.scope import Step
from agentpause_client.execution.state import Execution
from agentpause_client.execution.waiting import Waiter
from agentpause_client.holds import Busy, Hold, OutcomeUnknown, PendingApproval
from agentpause_client.values import Json

HOW_TO_RESUME = "Then start the run again with the same key, or resume it. To block instead, pass wait=True."


@dataclass(frozen=True, kw_only=True)
class Proposal:
    key: str
    tool: str | None = None
    args: Json | None = None
    question: Json | None = None
    reason: str | None = None
    ask: bool = False
    retry_safe: bool = False
    once: Literal["agent"] | None = None
    lease_seconds: int | None = None
    retry: str | None = None
    prompt: str | None = None
    defaulted: list[str] | None = None
    earlier_keys: list[str] | None = None
    directory: str | None = None
    links: dict[str, str] | None = None
    untracked: dict[str, bool] | None = None
    release: int | None = None


async def claim(
    execution: Execution, driver: Driver, proposal: Proposal, waiter: Waiter, *, prefix: str = ""
) -> Step | Json:
    """A step to execute now, whose lease is kept until `report`; or the verdict `done`, `failed` or `denied`.

    Each attempt begins with `prefix`, by which a caller can later know the grant for its own.
    """
    while True:
        await waiting.stop_if_leaving(execution, driver, proposal.key)
        attempt = prefix + uuid.uuid4().hex
        try:
            if (verdict := await _ask(execution, driver, proposal, attempt)) is None:
                continue
            match verdict["verdict"]:
                case "go":
                    execution.runtime.portal.saw(verdict.get("seen"))
                    execution.runtime.renewer.hold_lease(execution.pulse, attempt, verdict["lease_seconds"])
                    granted = verdict["idempotency_key"], verdict["args"], verdict["instruction"]
                    since = datetime.fromisoformat(verdict["in_doubt_since"]) if "in_doubt_since" in verdict else None
                    return Step(execution.id, proposal.key, attempt, *granted, verdict.get("grant"), since)
                case "done" | "failed" | "denied":
                    return verdict
                case "recheck":
                    await rechecks.recheck(execution, driver, verdict)
                case "wait":
                    execution.released_at = None if proposal.release is None else verdict["seq"]
                    hold, seq = await _hold(execution, driver, proposal.key, verdict), verdict["seq"]
                    record = await waiter.sit_out(hold, seq)
                    while record["seq"] == seq:  # whatever could change this verdict is an entry in the run's journal
                        record = await waiter.sit_out(hold, seq, waiting.LONG_POLL_SECONDS)
                case _:
                    await waiter.sit_out(await _hold(execution, driver, proposal.key, verdict), verdict["seq"])
        except Unavailable as outage:
            await waiter.outlast(outage)


async def still_granted(execution: Execution, driver: Driver, proposal: Proposal, step: Step) -> bool:
    """Ask again for a step that has not begun. If it is not, the caller must report `not_run`."""
    try:
        reply = await execution.post(driver, "steps", _request(execution, proposal, step.attempt))
    except (Refused, Unavailable):
        return False
    return bool(reply.body["verdict"] == "go")


async def report(
    execution: Execution, driver: Driver, step: Step, outcome: str, *, retry: bool = True, **details: Any
) -> Json | None:
    """The step's `state` and `result` after the report. With None, the renewer goes on sending it."""
    body = {"key": step.key, "attempt": step.attempt, "outcome": outcome, **details}
    try:
        return await execution.runtime.renewer.send(driver, f"{execution.path}/results", body, retry=retry)
    finally:
        execution.runtime.renewer.drop_lease(execution.pulse, step.attempt)


async def _ask(execution: Execution, driver: Driver, proposal: Proposal, attempt: str) -> Json | None:
    """The verdict, or None if the step must be asked for afresh."""
    runtime = execution.runtime
    not_run = {"key": proposal.key, "attempt": attempt, "outcome": "not_run"}
    try:
        reply = await execution.post(driver, "steps", _request(execution, proposal, attempt))
    except Refused:
        raise
    except BaseException:
        # The portal may have granted it, and would otherwise come to doubt a step that never began.
        runtime.renewer.send_later(f"{execution.path}/results", not_run)
        raise
    verdict, execution.shift.saved_mark = reply.body, None
    tracing.hear(execution.record, verdict)
    runtime.portal.target.mode.hear(is_observed := verdict.get("mode") == "observe")
    if is_observed and verdict["verdict"] in ("paused", "ended"):
        runtime.portal.target.mode.doubt()
    if reply.resent and verdict["attempt"] == attempt and verdict["verdict"] not in ("go", "done", "failed", "denied"):
        try:
            await runtime.renewer.send(driver, f"{execution.path}/results", not_run, retry=True)
        except Refused as refusal:
            if refusal.code != "not_granted":
                raise
        else:
            return None
    return verdict


def _request(execution: Execution, proposal: Proposal, attempt: str) -> Json:
    seen = {execution.runtime.portal.target.seen, execution.shift.saved_mark} - {None}
    fields = {**vars(proposal), "attempt": attempt, "seen": list(seen) or None, "trace": tracing.trace_id()}
    return {name: value for name, value in fields.items() if value is not None and value is not False}


async def _hold(execution: Execution, driver: Driver, key: str, verdict: Json) -> Hold:
    run = execution.id
    match verdict["verdict"]:
        case "wait":
            rules, approval = ", ".join(verdict["rules"]), verdict["approval"]
            said = "".join(f" {match['message']}" for match in verdict.get("matches", ()) if match.get("message"))
            message = (
                f"Step {key!r} waits for a person ({rules}).{said}\n"
                f"They decide at {execution.runtime.portal.decision_page(approval)}\n{HOW_TO_RESUME}"
            )
            return PendingApproval(message, run=run, key=key, approval=approval)
        case "busy":
            return Busy(f"Step {key!r} cannot go now. {verdict['reason']} Resume the run later.", run=run, key=key)
        case "unknown":
            message = f"Step {key!r} may have had its effect. Resume the run once its owner has settled that."
            return OutcomeUnknown(message, run=run, key=key)
    return await waiting.hold_on_run(execution, driver, key, verdict["verdict"])
