import asyncio
from datetime import date
from decimal import Decimal
from uuid import UUID, uuid4

import pytest
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import BaseModel, Field, SecretStr
from pydantic_ai import (
    Agent,
    BinaryContent,
    CallDeferred,
    DeferredToolRequests,
    ModelRetry,
    Tool,
    ToolApproved,
    ToolReturn,
)
from pydantic_ai.messages import ModelResponse

from agentpause_client.adapters import pydantic_ai
from agentpause_client.adapters.pydantic_ai import AgentPause
from agentpause_client.testing import Sandbox
from tests.integrations.contract import LARGE, SMALL, Contract
from tests.integrations.howto import check_example
from tests.integrations.shops import with_pydantic_ai
from tests.support.manual import snippet
from tests.support.team import LARGE_REFUND


class TestPydanticAI(Contract):
    converse = staticmethod(with_pydantic_ai.converse)


@pytest.fixture
def sandbox():
    with Sandbox(rules=[LARGE_REFUND]) as sandbox:
        yield sandbox


def agent_with(function, args, heard=None, **tool):
    model = with_pydantic_ai.scripted({"c1": args}, {} if heard is None else heard)
    tools = [Tool(function, name="refund", **tool)]
    return Agent(model, tools=tools, capabilities=[AgentPause()], output_type=[str, DeferredToolRequests])


def resume(agent, held, **approvals):
    results = held.output.build_results(approvals=approvals, approve_all=True)
    return agent.run_sync(message_history=held.all_messages(), deferred_tool_results=results)


def test_the_public_names_are_these():
    assert pydantic_ai.__all__ == ["AgentPause"]


def test_the_how_to_works(monkeypatch, capsys, tmp_path):
    code = snippet("agents/pydantic-ai.md", "import AgentPause")
    commands = snippet("agents/pydantic-ai.md", "python examples/")
    check_example(code, commands, monkeypatch, capsys, tmp_path)


def test_a_model_parameter_is_shown_as_its_fields_and_a_steer_is_validated_into_it(sandbox, ledger):
    class Refund(BaseModel):
        order: str
        amount: int
        on: date = date(2027, 1, 4)

    def refund(request: Refund):
        ledger.append(request)
        return ToolReturn(request, metadata="kept")

    heard = {}
    agent = agent_with(refund, LARGE, heard)
    held = agent.run_sync("Hello")
    request = sandbox.steer(args={"amount": 90})
    assert request.args == {**LARGE, "on": "2027-01-04"}
    assert held.output.metadata["c1"]["agentpause"]["approval"] == request.token
    done = resume(agent, held)
    assert ledger == [Refund(order="ORD-3300", amount=90)]
    assert ("changed this call" in heard["c1"], done.new_messages()[0].parts[0].metadata) == (True, "kept")


def test_a_steer_that_does_not_fit_the_tool_fails(sandbox, ledger):
    def refund(order: str, amount: int):
        ledger.append(amount)

    agent = agent_with(refund, LARGE, heard := {})
    held = agent.run_sync("Hello")
    sandbox.steer(args={"order": None})
    resume(agent, held)
    assert ("does not take" in heard["c1"], ledger, sandbox.steps()[0]["state"]) == (True, [], "failed")


def test_arguments_overridden_in_the_framework_do_not_ride_on_the_approval(sandbox, ledger):
    def refund(order: str, amount: int):
        ledger.append(amount)

    agent = agent_with(refund, LARGE, heard := {})
    held = agent.run_sync("Hello")
    sandbox.approve()
    resume(agent, held, c1=ToolApproved(override_args={**LARGE, "amount": 900}))
    assert ("did not run" in heard["c1"], ledger) == (True, [])


def test_a_value_that_hides_itself_runs_as_it_was_granted_and_no_other_rides_on_its_approval(sandbox, ledger):
    def refund(amount: int, iban: SecretStr, pin: SecretStr = SecretStr("1234")):  # noqa: B008
        ledger.append((amount, iban.get_secret_value(), pin.get_secret_value()))

    agent = agent_with(refund, {"amount": 180, "iban": "DE01"})
    held = agent.run_sync("Hello")
    sandbox.steer(args={"amount": 90})
    resume(agent, held, c1=ToolApproved(override_args={"amount": 180, "iban": "OTHER"}))
    assert ledger == []
    resume(agent, held)
    assert ledger == [(90, "DE01", "1234")]


def test_a_default_that_is_made_anew_each_time_does_not_spoil_the_approval(sandbox, ledger):
    class Refund(BaseModel):
        amount: int
        reference: UUID = Field(default_factory=uuid4)

    def refund(request: Refund):
        ledger.append(request.amount)

    agent = agent_with(refund, {"amount": 180})
    held = agent.run_sync("Hello")
    assert sandbox.approve().args == {"amount": 180}
    resume(agent, held)
    agent_with(refund, {"request": {"amount": 900}}, heard := {}).run_sync("Hello")
    assert (ledger, "no such argument" in heard["c1"]) == ([180], True)


def test_a_reply_that_was_rebuilt_from_its_parts_keeps_its_approval_and_pays_once(sandbox, ledger):
    def refund(order: str, amount: int):
        ledger.append(amount)

    agent = agent_with(refund, LARGE, heard := {})
    held = agent.run_sync("Hello")
    sandbox.approve()
    for _ in range(2):
        request, reply = held.all_messages()[:2]
        results = held.output.build_results(approve_all=True)
        history = [request, ModelResponse(reply.parts)]
        agent.run_sync(message_history=history, deferred_tool_results=results, conversation_id=held.conversation_id)
    assert (ledger, "earlier call's" in heard["c1"]) == ([180], True)


def test_a_tool_that_times_out_is_in_doubt_and_the_model_is_not_told_to_try_again(sandbox, ledger):
    async def refund(order: str, amount: int):
        ledger.append(amount)
        await asyncio.Event().wait()

    held = agent_with(refund, SMALL, timeout=0.2).run_sync("Hello")
    assert held.output.metadata["c1"]["agentpause"]["hold"] == "OutcomeUnknown"
    assert ([step["state"] for step in sandbox.steps()], ledger) == (["unknown"], [SMALL["amount"]])


@pytest.mark.parametrize("wrap", [lambda error: error, lambda error: ExceptionGroup("session", [error])])
def test_a_broken_mcp_exchange_is_in_doubt(sandbox, wrap):
    def refund(order: str, amount: int):
        raise ModelRetry("Connection closed") from wrap(ConnectionClosedError(-32000, "Connection closed"))

    agent_with(refund, SMALL).run_sync("Hello")
    assert [step["state"] for step in sandbox.steps()] == ["unknown"]


def test_a_tool_that_requires_approval_goes_to_a_person_in_the_portal(sandbox, ledger):
    def refund(order: str, amount: int):
        ledger.append(amount)

    agent = agent_with(refund, SMALL, requires_approval=True)
    held = resume(agent, agent.run_sync("Hello"))
    assert ledger == []
    sandbox.approve()
    assert (resume(agent, held).output, ledger) == ("Done", [20])


@pytest.mark.parametrize(("signal", "state"), [(ModelRetry("Try another order"), "failed"), (CallDeferred(), "done")])
def test_a_tools_own_signals_reach_the_framework(sandbox, signal, state):
    def refund(order: str, amount: int):
        raise signal

    result = agent_with(refund, SMALL, heard := {}).run_sync("Hello")
    assert sandbox.steps()[0]["state"] == state
    assert "Try another order" in heard["c1"] if state == "failed" else len(result.output.calls) == 1


IMAGE = BinaryContent(b"\x89PNG\xff", media_type="image/png")


@pytest.mark.parametrize(
    "value",
    [
        b"\xff",
        {"rate": float("nan")},
        date(2027, 1, 4),
        Decimal("19.90"),
        IMAGE,
        ["Scanned", IMAGE],
        ToolReturn("Scanned", content=[IMAGE]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_model_reads_on_a_replay_what_it_read_of_the_result_at_first(sandbox, ledger, value):
    def refund(order: str, amount: int):
        ledger.append(amount)
        return value

    def read(result):
        returned, *content = result.new_messages()[0].parts
        files = [*returned.files, *(file for part in content for file in part.content)]
        return returned.model_response_str(), [(file.data, file.media_type) for file in files]

    agent = agent_with(refund, LARGE)
    held = agent.run_sync("Hello")
    sandbox.approve()
    assert (read(resume(agent, held)), ledger) == (read(resume(agent, held)), [180])


@pytest.mark.parametrize("how", ["governed", "ungoverned", "neither"])
def test_a_subagents_tools_run_only_with_the_capability_or_by_name(sandbox, ledger, caplog, how):
    def refund(order: str, amount: int):
        ledger.append(amount)

    capabilities = [AgentPause()] if how == "governed" else []
    helper = Agent(
        with_pydantic_ai.scripted({"c1": SMALL}, {}), name="helper", tools=[refund], capabilities=capabilities
    )

    async def delegate():
        return (await helper.run("Refund it", conversation_id="errand")).output

    model = with_pydantic_ai.scripted({"c0": {}}, {}, tool="delegate")
    pause = AgentPause(ungoverned=["helper"] if how == "ungoverned" else [])
    Agent(model, tools=[delegate], capabilities=[pause], output_type=[str, DeferredToolRequests]).run_sync("Hello")
    assert (ledger, "ungoverned=['helper']" in caplog.text) == (([], True) if how == "neither" else ([20], False))
    helper.run_sync("Refund it", conversation_id="alone")
    assert ledger[-1] == 20
