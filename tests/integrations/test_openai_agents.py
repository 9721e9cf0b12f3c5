import asyncio
from decimal import Decimal

import pytest
from agents import (
    Agent,
    Runner,
    RunState,
    ToolGuardrailFunctionOutput,
    ToolOutputImage,
    WebSearchTool,
    function_tool,
    handoff,
    tool_input_guardrail,
)
from agents.mcp import MCPServerStdio
from agents.sandbox import SandboxAgent
from agents.sandbox.capabilities import Compaction, Shell
from agents.testing import ScriptedModel, assistant_message, function_call

from agentpause_client import Aborted, Paused, PendingApproval, UsageError
from agentpause_client.adapters import openai_agents
from agentpause_client.adapters.openai_agents import AgentPause
from agentpause_client.testing import Sandbox
from tests.integrations.contract import LARGE, SMALL, Contract
from tests.integrations.howto import check_example
from tests.integrations.shops import with_openai_agents
from tests.integrations.shops.with_openai_agents import scripted
from tests.support.manual import snippet
from tests.support.portal import eventually
from tests.support.team import LARGE_REFUND


class TestOpenAIAgents(Contract):
    converse = staticmethod(with_openai_agents.converse)
    tells_replies_apart = False


@pytest.fixture
def sandbox():
    with Sandbox(rules=[LARGE_REFUND]) as sandbox:
        yield sandbox


@pytest.fixture
def heard():
    return {}


@pytest.fixture
def support(ledger, heard):
    def make(calls, **options):
        @function_tool(**options)
        async def refund(order: str, amount: int, currency: str = "USD") -> str:
            await asyncio.sleep(1 if order == "SLOW" else 0)
            ledger.append(amount)
            return f"Paid {amount}"

        return Agent(name="Support", model=scripted(calls, heard), tools=[refund])

    return make


def run(agent, pause, held=None, *, approve=False):
    async def turn():
        if held is None:
            return await Runner.run(agent, "Hello")
        state = await RunState.from_string(agent, held.to_state().to_string())
        for interruption in state.get_interruptions() if approve else ():
            state.approve(interruption)
        return await Runner.run(agent, state if approve else await pause.resume(state))

    with pause.conversation("ticket"):
        return asyncio.run(turn())


def test_the_public_names_are_these():
    assert openai_agents.__all__ == ["AgentPause"]
    assert {name for name in dir(AgentPause) if not name.startswith("_")} == {"conversation", "resume"}


def test_the_how_to_works(monkeypatch, capsys, tmp_path):
    code = snippet("agents/openai-agents.md", "import AgentPause")
    commands = snippet("agents/openai-agents.md", "python examples/")
    check_example(code, commands, monkeypatch, capsys, tmp_path)


def test_the_sdks_own_approval_pays_nothing_and_cuts_no_other_call_short(sandbox, support, ledger):
    agent = support({"c1": LARGE, "c2": {"order": "SLOW", "amount": 150}})
    pause = AgentPause(agent)
    held = run(agent, pause)
    sandbox.approve("c2")
    with pytest.raises(PendingApproval):
        run(agent, pause, held, approve=True)
    assert ledger == [150]
    sandbox.approve()
    assert (run(agent, pause, held, approve=True).final_output, ledger) == ("Done", [150, 180])


def test_a_tool_that_needs_approval_goes_to_a_person_in_the_portal_who_sees_its_defaults(sandbox, support, ledger):
    agent = support({"c1": SMALL}, needs_approval=True, strict_mode=False)
    pause = AgentPause(agent)
    held = run(agent, pause)
    assert (sandbox.approve().args, ledger) == ({**SMALL, "currency": "USD"}, [])
    assert (run(agent, pause, held).final_output, ledger) == ("Done", [20])


def test_a_call_that_a_guardrail_stops_gives_its_grant_back(sandbox, support, ledger):
    @tool_input_guardrail
    def never(data):
        return ToolGuardrailFunctionOutput.reject_content("Not today")

    agent = support({"c1": SMALL}, tool_input_guardrails=[never])
    run(agent, AgentPause(agent))
    eventually(lambda: sandbox.steps()[0]["state"] == "ready")
    assert ledger == []


@pytest.mark.parametrize(("verb", "stop"), [("abort", Aborted), ("pause", Paused)])
def test_a_grant_is_not_used_once_a_person_has_stopped_the_run(sandbox, support, ledger, monkeypatch, verb, stop):
    async def turn():
        held = await Runner.run(agent, "Hello")
        sandbox.approve()
        state = await pause.resume(held.to_state())
        getattr(sandbox, verb)()
        await Runner.run(agent, state)

    monkeypatch.setattr(openai_agents.tools, "FRESH_SECONDS", 60)
    pause = AgentPause(agent := support({"c1": LARGE}))
    with pause.conversation("ticket"), pytest.raises(stop):
        asyncio.run(turn())
    assert (ledger, sandbox.steps()[0]["state"] in ("in_flight", "unknown")) == ([], False)


def test_a_timeout_is_in_doubt_and_the_model_is_told_not_to_repeat_it(sandbox, support, heard):
    agent = support({"c1": {**SMALL, "order": "SLOW"}}, timeout=0.05)
    run(agent, AgentPause(agent))
    assert (sandbox.steps()[0]["state"], "may or may not" in heard["c1"]) == ("unknown", True)


def test_arguments_that_do_not_fit_and_those_that_are_not_json_never_run(sandbox, support, heard, ledger):
    agent = support({"c1": {**SMALL, "order": None}, "c2": "{"})
    pause = AgentPause(agent)
    assert run(agent, pause, run(agent, pause)).final_output == "Done"
    assert ("Correct its" in heard["c1"], "did not run" in heard["c2"], ledger) == (True, True, [])


@pytest.mark.parametrize("how", ["handoff", "tool"])
def test_the_agents_that_it_reaches_are_governed_too(sandbox, support, ledger, how):
    helper = support({"c1": LARGE})
    if how == "tool":
        first = Agent(name="Triage", tools=[helper.as_tool("ask", "Ask support")])
        first.model = scripted({"c0": {"input": "Refund it"}}, {}, tool="ask")
    else:
        first = Agent(name="Triage", handoffs=[handoff(helper)])
        first.model = ScriptedModel([[function_call("transfer_to_support", {}, call_id="c0")]])
        helper.model = ScriptedModel([[function_call("refund", LARGE, call_id="c1")], [assistant_message("Done")]])
        helper.handoffs = [first]
    pause = AgentPause(first)
    held = run(first, pause, run(first, pause))
    sandbox.steer(args={"amount": 90})
    assert (run(first, pause, held).final_output, ledger) == ("Done", [90])


def test_a_streamed_run_pauses_too_and_governing_twice_asks_once(sandbox, support, ledger):
    async def stream():
        with pause.conversation("ticket"):
            result = Runner.run_streamed(agent, "Hello")
        return [event async for event in result.stream_events()] and result

    agent = support({"c1": LARGE, "c2": SMALL})
    AgentPause(agent)
    pause = AgentPause(agent)
    assert (len(asyncio.run(stream()).interruptions), ledger, len(sandbox.runs())) == (1, [20], 1)


def test_what_goes_around_the_portal_is_refused_unless_it_is_named(sandbox):
    files = MCPServerStdio({"command": "never-started"}, name="files")
    agent = Agent(name="Research", tools=[WebSearchTool()], mcp_servers=[files])
    with pytest.raises(UsageError, match="cannot govern files, web_search"):
        AgentPause(agent)
    AgentPause(agent, ungoverned=["files", "web_search"])


def test_outside_a_conversation_nothing_runs(sandbox, support, ledger):
    AgentPause(agent := support({"c1": SMALL}))
    with pytest.raises(Exception, match=r"pause\.conversation"):
        asyncio.run(Runner.run(agent, "Hello"))
    assert ledger == []


def test_no_note_at_the_portal_depends_on_a_secret(sandbox, support, ledger):
    for order in ("1111", "2222"):
        agent = support({"c1": {"order": order, "amount": 5}})
        with AgentPause(agent, tools={"refund": {"secret": "order"}}).conversation(f"ticket-{len(ledger)}"):
            asyncio.run(Runner.run(agent, "Hello"))
    first, second = ([memo["value"] for memo in sandbox._list(f"/runs/{run['id']}/memos")] for run in sandbox.runs())
    assert (first, bool(first), ledger) == (second, True, [5, 5])


def test_a_sandboxs_tools_and_a_handoffs_callback_are_refused_unless_they_are_named(sandbox, support):
    noting = handoff(support({}), on_handoff=lambda context: None)
    agent = SandboxAgent(name="Coder", capabilities=[Shell(), Compaction()], handoffs=[noting])
    with pytest.raises(UsageError, match=r"cannot govern shell, transfer_to_support\. shell is a sandbox's capability"):
        AgentPause(agent)
    AgentPause(agent, ungoverned=["shell", "transfer_to_support"])


@pytest.mark.parametrize("how", ["cloned before", "cloned with other tools", "given a tool later"])
def test_an_agent_that_set_up_did_not_reach_is_governed_in_a_conversation(sandbox, support, ledger, how):
    def deploy():
        first = support({"c1": LARGE})
        clone, [other] = first.clone(), support({}).tools
        if how != "cloned before":
            first.tools = []
        pause = AgentPause(first)
        if how == "given a tool later":
            first.tools.append(other)
        return {"cloned before": clone, "given a tool later": first}.get(how) or first.clone(tools=[other]), pause

    async def resume(agent, pause):
        state = await RunState.from_string(agent, saved)
        with pause.conversation("ticket"):
            return await Runner.run(agent, await pause.resume(state))

    saved = run(*deploy()).to_state().to_string()
    sandbox.steer(args={"amount": 90})
    assert [asyncio.run(resume(*deploy())).final_output for _ in range(2)] == ["Done"] * 2
    assert ledger == [90]


@pytest.mark.parametrize("approved", [True, False])
def test_an_agent_as_a_tool_that_needs_approval_asks_in_the_portal_and_can_still_pause(
    sandbox, support, ledger, approved
):
    helper, heard = support({"c1": LARGE}), {}
    first = Agent(name="Triage", tools=[helper.as_tool("ask", "Ask support", needs_approval=True)])
    first.model = scripted({"c0": {"input": "Refund it"}}, heard, tool="ask")
    pause = AgentPause(first)
    held = run(first, pause)
    assert (sandbox.approve if approved else sandbox.deny)().args == {"input": "Refund it"}
    held = run(first, pause, held)
    if approved:
        assert (sandbox.approve().tool, ledger) == ("refund", [])
        held = run(first, pause, held)
    assert (held.final_output, ledger, "denied" in heard["c0"]) == ("Done", [180] * approved, not approved)


@pytest.mark.parametrize(
    "value",
    [
        b"\xff",
        {"rate": float("nan")},
        {"paid": True},
        (1, 2),
        Decimal("19.90"),
        None,
        ToolOutputImage(image_url="data:,"),
    ],
    ids=repr,
)
def test_the_model_reads_on_a_replay_what_it_read_of_the_result_at_first(sandbox, ledger, heard, value):
    @function_tool
    def refund(order: str, amount: int):
        ledger.append(amount)
        return value

    pause = AgentPause(agent := Agent(name="Support", model=scripted({"c1": LARGE}, heard), tools=[refund]))
    held = run(agent, pause)
    sandbox.approve()
    first, again = (run(agent, pause, held) and heard.pop("c1") for _ in range(2))
    assert (again[: len(first)], ledger) == (first, [180])
