"""Calls whose work is not done when they return: under a decorator, as a generator, never awaited, or cut by Ctrl-C."""

import asyncio
import functools
import inspect
import signal

import pytest

from agentpause_client import Agent, StepFailed, UsageError
from tests.support.api import Run
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database


@pytest.fixture
def agent(live_team):
    agent = Agent(live_team.portal.url, live_team.agent.token)
    yield agent
    agent.close()


def the_run(team):
    [run] = team.agent.get("/runs")["results"]
    return Run(team.agent, run["id"])


def logged(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


def test_a_decorated_async_tool_and_task_are_awaited(agent, ledger):
    @agent.tool
    @logged
    async def pay(amount):
        ledger.append(amount)
        return amount

    @agent.task
    @logged
    async def work(run):
        return await pay(await run.memo("amount", lambda: 5)) + (await pay.outcome(6)).result

    assert (asyncio.run(work.start()), ledger) == (11, [5, 6])
    assert inspect.iscoroutinefunction(work.start)  # which is how web frameworks know to await it


def test_a_decorator_that_runs_the_coroutine_itself_still_makes_a_sync_tool(agent):
    async def pay(amount):
        return amount

    tool = agent.tool(functools.wraps(pay)(lambda amount: asyncio.run(pay(amount))))
    with agent.run("sync"):
        assert tool(5) == 5


def test_a_decorated_generator_runs_within_its_step(agent, ledger, live_team):
    @agent.tool
    @logged
    def pay_all(amounts):
        for amount in amounts:
            ledger.append(amount)
            yield amount

    with agent.run("all"):
        assert (pay_all([1, 2]), ledger) == ([1, 2], [1, 2])
    assert [step["result"] for step in the_run(live_team).steps().values()] == [[1, 2]]

    async def stream():
        yield 1

    with pytest.raises(UsageError, match="is a generator"):
        agent.tool(logged(stream))


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("forgotten", ["pay", "errand", "run.ask"])
def test_a_run_does_not_complete_with_a_call_that_was_never_awaited(agent, live_team, forgotten):
    @agent.tool
    async def pay():
        pass

    @agent.task(key="errand")
    async def errand(run):
        pass

    @agent.task
    async def work(run):
        {"pay": pay, "errand": errand, "run.ask": lambda: run.ask("May I?")}[forgotten]()

    with pytest.raises(UsageError, match=f"{forgotten} was called and never awaited"):
        asyncio.run(work.start())
    assert the_run(live_team).status == "failed"


def test_a_call_that_was_cancelled_before_it_began_was_not_forgotten(agent):
    @agent.tool
    async def pay():
        pass

    @agent.task
    async def work(run):
        (task := asyncio.create_task(pay())).cancel()
        await asyncio.wait([task])
        return "done"

    assert asyncio.run(work.start()) == "done"


def test_an_exception_from_a_tool_that_only_reads_is_a_failure(agent, live_team):
    @agent.tool(read_only=True)
    def look_up():
        raise TimeoutError

    with agent.run("look"), pytest.raises(StepFailed):
        look_up()
    assert the_run(live_team).escalations() == []


FAN_OUT = """
import signal, time
from functools import partial
from pathlib import Path
from agentpause_client import Agent

signal.signal(signal.SIGINT, signal.default_int_handler)
agent = Agent()

@agent.tool(key="{n}", lease_seconds=2)
def pay(n):
    print(n, flush=True)
    while not Path("go on").exists():
        time.sleep(0.02)

@agent.task
def pay_both(run, first, second):
    pay(first), pay(second)

with agent.run("wages") as run:
    run.gather(partial(pay_both.start, 0, 1, key="child"), *(partial(pay, n) for n in (2, 3)), limit=2)
"""


@pytest.mark.slow
def test_ctrl_c_in_a_fan_out_lets_the_steps_under_way_report_and_begins_no_other(live_team, spawn, tmp_path):
    process = spawn("-c", FAN_OUT, AGENTPAUSE_URL=live_team.portal.url, AGENTPAUSE_TOKEN=live_team.agent.token)
    assert all(process.stdout.readline() for _ in range(2))
    by_key = {run["key"]: Run(live_team.agent, run["id"]) for run in live_team.agent.get("/runs")["results"]}
    run, child = by_key["wages"], by_key["child"]
    process.send_signal(signal.SIGINT)
    renewed = run.types().count("lease.renewed")
    eventually(lambda: (types := run.types()).count("lease.renewed") > renewed + 2 or "lease.lapsed" in types)
    (tmp_path / "go on").touch()
    assert (process.wait(60), process.stdout.read()) == (-signal.SIGINT, "")
    assert [step["state"] for step in (*run.steps().values(), *child.steps().values())] == ["done", "done"]
    assert ("lease.lapsed" in run.types() + child.types(), run.types()[-1], run.status) == (
        False,
        "run.released",
        "running",
    )
