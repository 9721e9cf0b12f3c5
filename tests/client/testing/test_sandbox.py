"""The test kit, as an author uses it."""

import os
import subprocess
import sys

import pytest

from agentpause_client import Aborted, Agent, Denied, Paused, PendingApproval, Refused, UsageError
from agentpause_client.testing import Sandbox, server
from tests.support.manual import is_taken_from, snippet
from tests.support.portal import ROOT, eventually
from tests.support.processes import is_running
from tests.support.team import LARGE_REFUND

pytestmark = pytest.mark.one_database
CONFIG = """
people:
  - {username: support-lead, roles: [approver]}
  - {username: finance-lead, roles: [approver], groups: [finance]}
agents:
  - {name: research-bot, owner: support-lead}
  - name: refund-bot
    owner: support-lead
    tools: [refund]
    Policy:
      rules: [{name: two people, tool: refund, then: ask, approvers: [support-lead, "group:finance"], quorum: 2}]
"""


@pytest.fixture
def support(ledger, proxy):
    """Made before the sandbox, for what stands in for the author's own portal."""
    agent = Agent(proxy.url, "the-real-token")

    @agent.tool(key="{order}:refund")
    def refund(order, amount):
        ledger.append(amount)
        return amount

    @agent.task(key="ticket")
    def support(run, amount, orders=("A",), question=None):
        if question:
            amount = run.ask(question, schema={"type": "integer"})
        return sum(run.gather(*(lambda order=order: refund(order, amount) for order in orders)))

    yield support
    agent.close()
    assert proxy.requests == []


def held(task, *args, **kwargs):
    with pytest.raises(PendingApproval) as caught:
        task.start(*args, **kwargs)
    return caught.value


def test_each_sandbox_starts_afresh_and_the_owner_approves_steers_or_denies(support, ledger):
    with Sandbox(rules=[LARGE_REFUND]) as sandbox:
        request = sandbox.approve(held(support, 180))
        assert (request.tool, request.args["amount"], request.rules) == ("refund", 180, ["large refund"])
        assert support.start(180) == 180
    with Sandbox() as sandbox:
        held(support, 180)
        sandbox.steer(args={"amount": 90})
        assert support.start(180) == 90
        assert [(step["state"], step["args"]) for step in sandbox.steps()] == [("done", {"order": "A", "amount": 90})]
    with Sandbox() as sandbox:
        held(support, 180)
        sandbox.deny("refund", reason="Too late")
        with pytest.raises(Denied, match="Too late"):
            support.start(180)
    assert ledger == [180, 90]


def test_a_question_is_answered_and_the_portal_judges_the_answer(support):
    with Sandbox(default="allow") as sandbox:
        held(support, 0, question="How much?")
        with pytest.raises(Refused):
            sandbox.answer("plenty")
        assert sandbox.answer(15).question == "How much?"
        assert support.start(0, question="How much?") == 15


def test_pause_resume_and_abort(support, ledger):
    with Sandbox() as sandbox:
        sandbox.pause()
        with pytest.raises(Paused):
            support.start(20)
        sandbox.resume()
        held(support, 20)
        sandbox.abort()
        with pytest.raises(Aborted):
            support.start(20)
        assert (ledger, [run["status"] for run in sandbox.runs()]) == ([], ["aborted"])


def test_a_decision_that_fits_no_request_or_several_lists_what_waits(support):
    with Sandbox() as sandbox:
        with pytest.raises(AssertionError, match="Waiting: nothing"):
            sandbox.approve()
        held(support, 20, orders=["A", "B"])
        with pytest.raises(AssertionError, match=r"found 2.*B:refund"):
            sandbox.approve("refund")
        sandbox.approve("B:refund")
        assert [request.key for request in sandbox.pending()] == ["A:refund"]
    with pytest.raises(UsageError, match="inside its `with`"):
        sandbox.pending()


def test_meanwhile_scripts_code_that_blocks_and_a_failing_script_does_not_hang_it(support):
    with Sandbox() as sandbox:
        with sandbox.meanwhile(sandbox.approve):
            assert support.start(20, wait=True) == 20
        with pytest.raises(Refused), sandbox.meanwhile(lambda: sandbox.answer("It is no question")):
            support.start(20, key="second", wait=True)
        with pytest.raises(AssertionError, match="found 0"), sandbox.meanwhile(sandbox.approve):
            pass


def test_the_policy_and_people_of_a_config_file_apply(support, tmp_path):
    (config := tmp_path / "portal.yaml").write_text(CONFIG)
    with pytest.raises(UsageError, match="research-bot, refund-bot"), Sandbox(config):
        pass
    with Sandbox(config, agent="refund-bot") as sandbox:
        held(support, 20)
        sandbox.approve(by="support-lead")
        held(support, 20)
        sandbox.approve(by="finance-lead")
        assert support.start(20) == 20
    with pytest.raises(UsageError, match="config file"):
        Sandbox(agent="refund-bot")
    with pytest.raises(UsageError, match="then"), Sandbox(rules=[{"name": "odd", "tool": "refund", "then": "maybe"}]):
        pass


def test_a_missing_command_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(UsageError, match="agentpause-server"):
        server.Server()


@pytest.mark.slow
def test_the_example_passes_under_pytest_and_leaves_the_developers_own_portal_alone(tmp_path, proxy):
    (scratch := tmp_path / "scratch").mkdir()
    (tmp_path / "test_forgetful.py").write_text("""
import pytest
from agentpause_client import Agent, UsageError
def test_without_the_fixture():
    with pytest.raises(UsageError, match="`sandbox` fixture"), Agent().run("run"):
        pass
""")
    own = {"AGENTPAUSE_URL": proxy.url, "AGENTPAUSE_TOKEN": "real", "AGENTPAUSE_HOME": str(tmp_path / "real")}
    env = {**os.environ, **own, "AGENTPAUSE_DATABASE_URL": "nonsense", "TMPDIR": str(scratch)}
    example = ROOT / "examples/testing"
    assert is_taken_from(snippet("agents/testing.md", "pytest.mark.sandbox"), example / "test_refund_agent.py")
    command = [sys.executable, "-m", "pytest", "-q", "-c", os.devnull, "-pno:django", "-pno:cacheprovider"]
    command += [f"--rootdir={example}", example, tmp_path / "test_forgetful.py"]
    done = subprocess.run(command, env=env, cwd=example, capture_output=True, text=True)
    assert "6 passed" in done.stdout, done.stdout + done.stderr
    assert (proxy.requests, (tmp_path / "real").exists(), list(scratch.glob("agentpause*"))) == ([], False, [])


@pytest.mark.slow
def test_the_portal_does_not_outlive_a_test_process_that_is_killed(spawn, tmp_path):
    program = "from agentpause_client.testing import server; print(server.shared()._process.pid, flush=True)"
    tests = spawn("-c", f"{program}; import time; time.sleep(200)", TMPDIR=str(tmp_path))
    portal = int(tests.stdout.readline())
    tests.kill()
    eventually(lambda: not is_running(portal))
