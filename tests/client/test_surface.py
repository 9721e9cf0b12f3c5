"""The public names and their types."""

import pickle
import subprocess
import sys

import pytest

import agentpause_client
from agentpause_client import Agent, AgentPauseError, AsyncRun, AsyncTask, AsyncTool, Hold, Run, Task, Tool, testing
from agentpause_client.adapters.core import Options

pytestmark = pytest.mark.one_database

HOLDS = {"Hold", "Aborted", "Busy", "Dormant", "Edited", "OutcomeUnknown", "Paused", "PendingApproval"}
ERRORS = {"AgentPauseError", "Denied", "NotJson", "Refused", "ReplayDiverged", "ResultNotStored", "RunFailed"}
ERRORS |= {"StepFailed", "StepUndone", "Unavailable", "UsageError"}
OTHERS = {"Agent", "AsyncRun", "AsyncTask", "AsyncTool", "Edit", "Outcome", "ProhibitedInterruption", "Run", "Step"}
OTHERS |= {"Task", "Tool", "current_step", "Obligation", "Waking"}


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def test_the_public_names_are_these():
    assert set(agentpause_client.__all__) == HOLDS | ERRORS | OTHERS
    twins = {"resume", "aresume", "signal", "asignal", "work", "awork"}
    assert public(Agent) == twins | {"tool", "task", "credential", "run", "close"}
    assert public(Tool) == public(AsyncTool) == {"options", "outcome", "undo"}
    assert public(Task) == public(AsyncTask) == {"options", "start"}
    reads = {"id", "key", "plan", "context", "instructions", "edits", "obligations"}
    assert public(Run) == public(AsyncRun) == reads | {"memo", "checkpoint", "ask", "sleep", "gather", "set_result"}


def test_the_test_kits_public_names_are_these():
    assert set(testing.__all__) == {"Approval", "Sandbox"}
    decisions, controls = {"approve", "deny", "steer", "answer"}, {"pause", "resume", "abort"}
    assert public(testing.Sandbox) == decisions | controls | {"pending", "runs", "steps", "meanwhile"}


def test_every_adapter_takes_these_options():
    assert Options.__optional_keys__ == {"client", "tools", "intent", "parent", "idle_seconds", "wait"}


def test_the_client_needs_no_extra_and_an_adapter_names_the_one_that_it_lacks():
    program = """
import importlib, sys
sys.modules.update(dict.fromkeys(["langchain", "agents", "pydantic", "pydantic_ai", "pytest", "django", "yaml"]))
import agentpause_client.adapters.core, agentpause_client.testing
for name in ("langchain", "openai_agents", "pydantic_ai"):
    try:
        importlib.import_module(f"agentpause_client.adapters.{name}")
    except ImportError as error:
        print(str(error).rpartition("pip install ")[2])
"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert said.split() == [f"'agentpause-client[{extra}]'" for extra in ("langchain", "openai-agents", "pydantic-ai")]


def test_except_exception_catches_errors_and_no_holds():
    for name in HOLDS | ERRORS:
        raised = pickle.loads(pickle.dumps(getattr(agentpause_client, name)("message")))
        assert isinstance(raised, Hold if name in HOLDS else AgentPauseError)
        assert isinstance(raised, Exception) == (name in ERRORS)


def test_the_client_imports_nothing_of_the_server():
    program = "import sys, agentpause_client; print({'django', 'approvals', 'msgspec'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.slow
def test_decorators_keep_the_types_of_what_they_wrap(tmp_path):
    (tmp_path / "typed.py").write_text("""
from typing import assert_type
from agentpause_client import Agent, AsyncRun, Outcome, Run
agent = Agent()
@agent.tool
def plain(n: int) -> str: return ""
@agent.tool(ask=True)
async def later(n: int) -> str: return ""
@agent.task(key="{n}")
def task(run: Run, n: int) -> Outcome[str]: return plain.options(key="k").outcome(run.memo("m", abs, n))
@agent.task
async def main(run: AsyncRun) -> None:
    assert_type(await run.gather(later(1)), list[str])
    assert_type(task.options(wait=True)(1), Outcome[str])
    plain("one")  # type: ignore[arg-type]
    await later("one")  # type: ignore[arg-type]
    task("one")  # type: ignore[arg-type]
    await run.sleep("night", type="predictive")  # type: ignore[call-arg]
""")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "typed.py"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
