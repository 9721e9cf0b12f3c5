import json
import subprocess
import sys
from datetime import datetime

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agentpause_client import Denied, OutcomeUnknown, PendingApproval
from agentpause_client.adapters.core import Call, Governor
from agentpause_client.drivers import BLOCKING, run_blocking
from tests.client.kit import got, single
from tests.support.team import LARGE_REFUND, REFUND

pytestmark = pytest.mark.one_database


@pytest.fixture
def spans(monkeypatch):
    """A process can set its provider only once, and other tests must find none."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return exporter.get_finished_spans


def said(span, *names):
    return [span.attributes.get(f"agentpause.{name}") for name in names]


def test_a_held_calls_spans_say_why_it_waited_and_who_decided(kit, owner, spans):
    @kit.tool(key="{order}:refund")
    def refund(order, amount):
        trace.get_tracer("shop").start_span("bank").end()

    task = single(kit, refund, **REFUND)
    hold = kit.stopped(PendingApproval, task)
    approval = owner.decide(hold.approval, "approve")
    kit.start(task)

    held, bank, went = spans()
    assert said(held, "verdict", "rules", "hold", "decided_by") == ["wait", ("large refund",), "PendingApproval", None]
    assert said(went, "verdict", "rules", "decided_by") == ["go", ("large refund",), owner.name]
    waited = datetime.fromisoformat(approval["closed_at"]) - datetime.fromisoformat(approval["requested_at"])
    assert said(went, "waited_seconds", "url") == [
        waited.total_seconds(),
        f"{kit.url}/admin/approvals/{hold.approval}/",
    ]
    assert (held.name, held.status.is_ok, bank.parent.span_id) == ("execute_tool refund", True, went.context.span_id)
    assert "ORD-3300" not in held.to_json() + went.to_json()
    assert trace.format_trace_id(held.context.trace_id) in json.dumps(kit.run().journal())


def test_a_denial_names_its_rule_and_an_errors_message_is_left_out(kit, live_team, spans):
    @kit.tool
    def refund(order, amount):
        raise TimeoutError(order)

    @kit.task
    async def support(run, amount):
        return await got(refund("ORD-3300", amount))

    live_team.set_rules({**LARGE_REFUND, "then": "deny"})
    kit.stopped(Denied, support, 180)
    kit.stopped(OutcomeUnknown, support, 20, key="another")
    denied, doubted = spans()
    assert said(denied, "verdict", "denied_by", "rules") == ["denied", "policy", ("large refund",)]
    assert said(doubted, "hold") == ["OutcomeUnknown"]
    assert "ORD-3300" not in doubted.to_json()


def test_an_adapters_call_is_one_span(kit, spans):
    async def tool(args):
        return "paid"

    call = Call(conversation="chat", id="call_1", tool="refund", args={"amount": 20})
    run_blocking(Governor({"client": kit.agent}).perform(BLOCKING, call, tool))
    assert [(span.attributes["gen_ai.tool.call.id"], *said(span, "verdict")) for span in spans()] == [("call_1", "go")]


@pytest.mark.slow
def test_without_opentelemetry_a_call_runs_and_sends_no_trace(live_team):
    program = """
import sys
sys.modules["opentelemetry"] = None
from agentpause_client import Agent
agent = Agent(*sys.argv[1:])
with agent.run("run", intent="Greet") as run:
    agent.tool(lambda: None, name="greet")()
    print(run.id)
"""
    run = subprocess.check_output(
        [sys.executable, "-c", program, live_team.portal.url, live_team.agent.token], text=True
    )
    journal = live_team.agent.get(f"/runs/{run.strip()}/journal")["results"]
    assert [line["data"]["proposal"].get("trace") for line in journal if line["type"] == "step.proposed"] == [None]
