"""A span for each governed call, if the application has OpenTelemetry. Nothing of the call's arguments goes in."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime

from agentpause_client.drivers import Driver
from agentpause_client.errors import AgentPauseError, Denied
from agentpause_client.holds import Hold
from agentpause_client.transport.modes import hurried
from agentpause_client.transport.portal import Portal
from agentpause_client.values import Json

try:
    from opentelemetry import trace
except ImportError:
    trace = None  # type: ignore[assignment]


@dataclass
class _Call:
    span: "trace.Span"
    portal: Portal
    began: float = field(default_factory=time.monotonic)
    approval: str | None = None


# The rest of a reason could quote the arguments.
_DENYING_RULE = re.compile(r'^Denied by the rule "(.*?)" of ')
_call: ContextVar[_Call | None] = ContextVar("agentpause_traced_call", default=None)


def governed(
    portal: Portal, driver: Driver, tool: str | None, call_id: str | None = None
) -> AbstractAsyncContextManager[None]:
    """Around asking for a call and running it. A question has no tool."""
    if trace is None or isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return nullcontext()
    return _span(portal.target, driver, tool, call_id)


def trace_id() -> str | None:
    """For the portal, if the call's span is being kept."""
    return trace.format_trace_id(call.span.get_span_context().trace_id) if (call := _call.get()) else None


def hear(run: Json, verdict: Json) -> None:
    if (call := _call.get()) is None:
        return
    approval = verdict.get("approval")
    call.approval = approval or call.approval
    page = call.portal.decision_page(approval) if approval else f"{call.portal.url}/admin/runs/{run['id']}/"
    heard = {
        "gen_ai.agent.name": run["agent"],
        "agentpause.run": run["id"],
        "agentpause.verdict": verdict["verdict"],
        "agentpause.denied_by": verdict.get("by"),
        "agentpause.rules": _DENYING_RULE.findall(verdict["reason"]) if verdict.get("by") == "policy" else None,
        "agentpause.mode": verdict.get("mode"),
        "agentpause.url": page,
        "agentpause.waited_seconds": time.monotonic() - call.began,
    }
    call.span.set_attributes(_known(heard))


@asynccontextmanager
async def _span(portal: Portal, driver: Driver, tool: str | None, call_id: str | None) -> AsyncIterator[None]:
    named = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, "gen_ai.tool.call.id": call_id}
    name, attributes = (f"execute_tool {tool}", _known(named)) if tool else ("ask_person", {})
    span = trace.get_tracer("agentpause").start_span(name, attributes=attributes)
    call = _Call(span, portal)
    token = _call.set(call if span.is_recording() else None)
    try:
        # An exception's message could quote the arguments.
        with trace.use_span(span, record_exception=False, set_status_on_exception=False):
            yield
    except Hold as hold:  # a hold or a denial is the portal at work, and no error
        span.set_attribute("agentpause.hold", type(hold).__name__)
        raise
    except BaseException as error:
        if not isinstance(error, Denied):
            span.set_status(trace.StatusCode.ERROR)
            span.set_attribute("error.type", type(error).__name__)
        if not isinstance(error, Exception):
            call.approval = None  # a cancellation must not wait for a request
        raise
    finally:
        _call.reset(token)
        ended = time.time_ns()
        try:
            if call.approval:
                with suppress(AgentPauseError), hurried():
                    span.set_attributes(_decided(await portal.get(driver, f"/approvals/{call.approval}")))
        finally:
            span.end(ended)


def _decided(approval: Json) -> Json:
    asked, closed = approval["requested_at"], approval["closed_at"]
    waited = closed and (datetime.fromisoformat(closed) - datetime.fromisoformat(asked)).total_seconds()
    decided = {"agentpause.approval.status": approval["status"], "agentpause.decided_by": approval["decided_by"]}
    return _known({"agentpause.rules": approval["rules"], "agentpause.waited_seconds": waited, **decided})


def _known(attributes: Json) -> Json:
    return {name: value for name, value in attributes.items() if value is not None}
