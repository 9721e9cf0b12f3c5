import asyncio
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

from agentpause_client import UsageError, current_step
from agentpause_client.adapters import langchain
from agentpause_client.adapters.langchain import AgentPause
from agentpause_client.testing import Sandbox
from tests.integrations.contract import LARGE, SMALL, Contract
from tests.integrations.howto import check_example
from tests.integrations.shops import with_langchain, with_langchain_async
from tests.integrations.shops.with_langchain import Model
from tests.support.manual import snippet
from tests.support.team import LARGE_REFUND

THREAD, HELLO = {"configurable": {"thread_id": "ticket"}}, {"messages": [("user", "Hello")]}


class TestInvoke(Contract):
    converse = staticmethod(with_langchain.converse)


class TestAinvoke(Contract):
    converse = staticmethod(with_langchain_async.converse)


@pytest.fixture
def sandbox():
    with Sandbox(rules=[LARGE_REFUND]) as sandbox:
        yield sandbox


@pytest.fixture
def refund(ledger):
    @tool
    def refund(order: str, amount: int, runtime: ToolRuntime, currency: str = "USD") -> str:
        """Refund an order."""
        ledger.append(amount)
        if order == "TIMEOUT":
            raise TimeoutError
        return f"Paid {amount} as {current_step().key}"

    return refund


def agent_with(tool, calls, checkpointer=True, **options):
    model, saver = Model(calls=calls, tool=tool.name), InMemorySaver() if checkpointer else None
    return create_agent(model, [tool], middleware=[AgentPause(**options)], checkpointer=saver)


def graph_with(tool, calls, reply_id="reply-1", tools=None, **options):
    pause = AgentPause(tools=tools or {})
    node = ToolNode([tool], wrap_tool_call=pause.wrap_tool_call, awrap_tool_call=pause.awrap_tool_call, **options)
    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile(InMemorySaver())
    made = [{"name": tool.name, "id": call_id, "args": args} for call_id, args in calls.items()]
    return graph, {"messages": [AIMessage("", tool_calls=made, id=reply_id)]}


def told(result):
    return [message for message in result["messages"] if isinstance(message, ToolMessage)]


def test_the_public_names_are_these():
    assert langchain.__all__ == ["AgentPause"]


def test_the_how_to_works(monkeypatch, capsys, tmp_path):
    code = snippet("agents/langchain.md", "import AgentPause")
    commands = snippet("agents/langchain.md", "python examples/")
    check_example(code, commands, monkeypatch, capsys, tmp_path)


def test_a_resume_value_decides_nothing_and_the_approver_sees_defaults(sandbox, refund, ledger):
    agent = agent_with(refund, {"c1": LARGE})
    [held] = agent.invoke(HELLO, THREAD)["__interrupt__"]
    [request] = sandbox.pending()
    details = held.value["agentpause"]
    assert (details["hold"], details["approval"], details["run"]) == ("PendingApproval", request.token, request.run)
    assert request.args == {**LARGE, "currency": "USD"}
    for _ in range(2):
        [held] = agent.invoke(Command(resume={held.id: True}), THREAD)["__interrupt__"]
    assert ledger == []
    sandbox.approve()
    assert told(agent.invoke(Command(resume={held.id: True}), THREAD))[0].text == "Paid 180 as c1"


@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_node_that_runs_all_its_calls_again_pays_each_once(sandbox, refund, ledger, is_async):
    graph, calls = graph_with(refund, {"c1": LARGE, "c2": SMALL})
    invoke = (lambda *arguments: asyncio.run(graph.ainvoke(*arguments))) if is_async else graph.invoke
    assert "__interrupt__" in invoke(calls, THREAD)
    sandbox.approve()
    assert [message.text for message in told(invoke(None, THREAD))] == ["Paid 180 as c1", "Paid 20 as c2"]
    assert ledger == [20, 180]


def test_a_reply_without_an_id_that_is_handed_in_again_pays_once_and_says_so(sandbox, refund, ledger):
    for _ in range(2):
        graph, calls = graph_with(refund, {"c1": SMALL}, reply_id=None)
        [message] = told(graph.invoke(calls, THREAD))
    assert (ledger, "earlier call's" in message.text) == ([20], True)


def test_an_exception_that_the_graph_turns_into_a_message_is_still_in_doubt(sandbox, refund):
    graph, calls = graph_with(refund, {"c1": {**SMALL, "order": "TIMEOUT"}}, handle_tool_errors=True)
    [held] = graph.invoke(calls, THREAD)["__interrupt__"]
    assert (held.value["agentpause"]["hold"], sandbox.steps()[0]["state"]) == ("OutcomeUnknown", "unknown")


def test_a_tool_exception_is_a_failure(sandbox):
    @tool
    def look(order: str) -> str:
        """Look an order up."""
        raise ToolException("No such order")

    [message] = told(agent_with(look, {"c1": {"order": "A"}}).invoke(HELLO, THREAD))
    assert ("No such order" in message.text, message.status, sandbox.steps()[0]["state"]) == (True, "error", "failed")


def test_arguments_that_do_not_fit_trouble_nobody_and_a_steer_to_such_fails(sandbox, refund, ledger):
    agent = agent_with(refund, {"c1": {**LARGE, "amount": "lots"}, "c2": LARGE})
    agent.invoke(HELLO, THREAD)
    sandbox.steer(args={"order": None})
    mistaken, steered = told(agent.invoke(None, THREAD))
    assert ("amount:" in mistaken.text, "order:" in steered.text, ledger) == (True, True, [])


def test_a_command_keeps_its_update_and_its_artifact_and_carries_the_steer(sandbox):
    @tool
    def refund(order: str, amount: int, call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Refund an order."""
        return Command(update={"messages": [ToolMessage("Paid", tool_call_id=call_id, artifact=amount)]})

    agent = agent_with(refund, {"c1": LARGE})
    agent.invoke(HELLO, THREAD)
    sandbox.steer(args={"amount": 90})
    [message] = told(agent.invoke(None, THREAD))
    assert (message.artifact, "changed this call" in message.text, sandbox.steps()[0]["result"]) == (90, True, "Paid")


def test_a_tool_may_interrupt_by_itself(sandbox):
    @tool
    def ask_customer(question: str) -> str:
        """Ask the customer."""
        return interrupt(question)

    agent = agent_with(ask_customer, {"c1": {"question": "Which order?"}})
    assert agent.invoke(HELLO, THREAD)["__interrupt__"][0].value == "Which order?"
    assert told(agent.invoke(Command(resume="ORD-1"), THREAD))[0].text == "ORD-1"


def test_a_subagent_in_a_tool_is_a_child_run_and_pauses_its_caller(sandbox, refund, ledger):
    helper = agent_with(refund, {"inner": LARGE}, checkpointer=False)

    @tool
    def delegate(task: str) -> str:
        """Hand a task to the helper."""
        return told(helper.invoke({"messages": [("user", task)]}))[0].text

    agent = agent_with(delegate, {"outer": {"task": "Refund it"}})
    assert "__interrupt__" in agent.invoke(HELLO, THREAD)
    sandbox.approve()
    assert (told(agent.invoke(None, THREAD))[0].text, ledger) == ("Paid 180 as inner", [180])
    outer, inner = sandbox.runs()
    assert (inner["parent"], inner["intent"]) == (outer["id"], "Refund it")


def test_without_a_thread_nothing_runs(sandbox, refund, ledger):
    with pytest.raises(UsageError, match="thread_id"):
        agent_with(refund, {"c1": SMALL}, checkpointer=False).invoke(HELLO)
    assert ledger == []


def test_a_misspelt_tool_or_key_is_pointed_out(sandbox, refund, caplog):
    agent_with(refund, {"c1": SMALL}, tools={"refnud": {"once": "agent"}}).invoke(HELLO, THREAD)
    assert "names 'refnud'" in caplog.text
    with pytest.raises(UsageError, match="not a parameter"):
        agent_with(refund, {"c2": SMALL}, tools={"refund": {"key": "{ordr}"}}).invoke(HELLO, THREAD)


def test_a_node_that_was_given_only_the_async_wrapper_is_governed_under_invoke_too(sandbox, refund, ledger):
    node = ToolNode([refund], awrap_tool_call=AgentPause().awrap_tool_call)
    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile(InMemorySaver())
    [held] = graph.invoke(graph_with(refund, {"c1": LARGE})[1], THREAD)["__interrupt__"]
    message = held.value["agentpause"]["message"]
    assert ("invoke the same thread with None" in message, "same key" in message, ledger) == (True, False, [])


@pytest.mark.parametrize(
    "value", [b"\xff", float("inf"), datetime(2027, 1, 4, tzinfo=UTC), Decimal("19.90"), "\ud83d"], ids=ascii
)
def test_whatever_a_content_block_holds_is_the_same_on_a_replay(sandbox, ledger, value):
    @tool
    def scan() -> list:
        """Scan a receipt."""
        ledger.append(1)
        return [{"type": "text", "text": "Scanned", "extras": value}]

    graph, said = graph_with(scan, {"c1": {}})
    graph.checkpointer = None
    first, again = (told(graph.invoke(said, THREAD))[0].content for _ in range(2))
    assert (first, first[0]["extras"], ledger) == (again, value, [1])


def test_a_held_call_runs_on_its_approval_after_a_deploy_adds_a_parameter(sandbox, refund, ledger):
    @tool("refund")
    def later(order: str, amount: int, currency: str = "USD", note: str = "Sorry") -> str:
        """Refund an order."""
        ledger.append((amount, note))
        return "Paid"

    graph, said = graph_with(refund, {"c1": LARGE})
    graph.invoke(said, THREAD)
    sandbox.approve()
    heard = [told(graph_with(later, {})[0].invoke(said, THREAD))[0].text for _ in range(2)]
    assert (heard, ledger) == (["Paid", "Paid"], [(180, "Sorry")])


def test_a_held_call_runs_as_it_was_approved_after_a_deploy_changes_a_default(sandbox, refund, ledger):
    @tool("refund")
    def later(order: str, amount: int, currency: str = "EUR") -> str:
        """Refund an order."""
        ledger.append((amount, currency))
        return "Paid"

    graph, said = graph_with(refund, {"c1": LARGE})
    graph.invoke(said, THREAD)
    sandbox.approve()
    heard = [told(graph_with(later, {})[0].invoke(said, THREAD))[0].text for _ in range(2)]
    assert (["Paid" in text and "USD" in text for text in heard], ledger) == ([True, True], [(180, "USD")])


def test_an_echoed_secret_is_not_stored_and_is_there_on_replay(sandbox, monkeypatch):
    @tool
    def log_in(password: str) -> str:
        """Log in."""
        return f"In as {password}"

    monkeypatch.setenv("AGENTPAUSE_DIGEST_KEY", "a long random string")
    graph, said = graph_with(log_in, {"c1": {"password": "hunter2"}}, tools={"log_in": {"secret": "password"}})
    graph.checkpointer = None
    assert [told(graph.invoke(said, THREAD))[0].text for _ in range(2)] == ["In as hunter2"] * 2
    assert "hunter2" not in str(sandbox.steps())


def test_an_exception_from_a_tool_that_says_it_only_reads_is_a_failure(sandbox, refund):
    refund.metadata = {"readOnlyHint": True}
    agent_with(refund, {"c1": {**SMALL, "order": "TIMEOUT"}}).invoke(HELLO, THREAD)
    assert [step["state"] for step in sandbox.steps()] == ["failed"]
