"""Subagents and fan-out."""

import asyncio

import pytest

from agentpause_client import Agent, Paused, PendingApproval, RunFailed, UsageError
from tests.client.kit import got, in_background, pending
from tests.support.portal import eventually


@pytest.fixture(params=["sync", "async"])
def mode(request):
    return request.param


@pytest.fixture
def helper(make_kit, live_team):
    return make_kit(live_team.subagent())


@pytest.fixture
def tree(kit, helper):
    """A root, whose child and grandchild belong to another agent. The grandchild's refund needs approval."""
    refund = helper.refund()

    @helper.task(key="grandchild")
    async def pay(run):
        return await got(refund("a", 180))

    @helper.task(key="child")
    async def delegate(run):
        return await got(pay())

    @kit.task
    async def root(run):
        return await got(delegate())

    return root


def test_a_grandchilds_approval_reaches_the_roots_owner_and_workers_finish_the_tree(kit, helper, tree, owner, ledger):
    held = kit.stopped(PendingApproval, tree)
    assert (held.run, held.resume_run) == (helper.run("grandchild").id, kit.run().id)
    with kit.working(), helper.working():
        owner.decide(pending(owner)[0]["token"], "approve")
        eventually(lambda: kit.run().status == "completed")
    assert (kit.resume(held), ledger) == ({"paid": 180}, [("refund", 180)])


def test_pausing_the_root_stops_a_tree_that_waits_in_place(kit, tree, owner, ledger):
    waiting = in_background(kit.start, tree, wait=True)
    [approval] = pending(owner)
    owner.control(kit.run(), "pause")
    owner.decide(approval["token"], "approve")
    eventually(lambda: kit.run().status == "paused")
    assert ledger == []
    owner.control(kit.run(), "resume")
    assert (waiting.result(60), ledger) == ({"paid": 180}, [("refund", 180)])


def test_a_child_opened_under_a_pause_gets_no_grant(kit, owner, ledger):
    email = kit.effect("email")

    async def main(meanwhile):
        async with kit.block():
            meanwhile()
            async with kit.block("newcomer"):
                await got(email())

    with pytest.raises(Paused):
        kit.do(main, lambda: owner.control(kit.run(), "pause"))
    assert (kit.run().status, kit.run("newcomer").read()["parent"], ledger) == ("paused", kit.run().id, [])
    owner.control(kit.run(), "resume")
    kit.do(main, lambda: None)
    assert (kit.run().status, ledger) == ("completed", [("email",)])


def test_a_hold_in_one_child_loses_neither_the_work_nor_the_failure_of_another(kit, owner, ledger):
    refund = kit.refund()

    @kit.task(key="pay {amount}")
    async def pay(run, amount):
        return await got(refund("a", 1000 // amount))

    @kit.task
    async def root(run):
        await kit.gather(run, *(lambda amount=amount: pay(amount) for amount in (0, 5, 20)))

    held = kit.stopped(PendingApproval, root)
    assert ledger == [("refund", 50)]
    owner.decide(held.approval, "approve")
    assert kit.stopped(RunFailed, root).error["type"] == "ZeroDivisionError"
    assert ledger == [("refund", 50), ("refund", 200)]


def test_a_child_that_is_aborted_alone_is_an_error_that_its_parent_can_handle(kit, owner):
    @kit.task
    async def child(run):
        await got(run.ask("Go?"))

    @kit.task
    async def root(run):
        with pytest.raises(UsageError, match="needs a key"):
            await got(child())
        try:
            await got(child.start(key="child"))
        except RunFailed as failed:
            return failed.status

    kit.stopped(PendingApproval, root)
    owner.control(kit.run("child"), "abort")
    assert kit.start(root) == "aborted"


async def with_task_group(*calls):
    async with asyncio.TaskGroup() as group:
        for call in calls:
            group.create_task(call)


@pytest.mark.parametrize("together", [with_task_group, asyncio.gather])
def test_asyncios_own_fan_out_does_not_cut_an_effect_short_for_a_siblings_hold(portal, live_team, together):
    agent, began, held = Agent(portal.url, live_team.agent.token), asyncio.Event(), asyncio.Event()

    @agent.tool(key="slow")
    async def slow():
        began.set()
        await held.wait()
        await asyncio.sleep(0.1)

    async def ask(run):
        await began.wait()
        try:
            await run.ask("Go?", key="question")
        finally:
            held.set()

    @agent.task
    async def both(run):
        await together(slow(), ask(run))

    with pytest.raises(PendingApproval) as caught:
        asyncio.run(both())
    steps = live_team.agent.get(f"/runs/{caught.value.run}/steps")["results"]
    assert {step["key"]: step["state"] for step in steps} == {"slow": "done", "question": "waiting"}


def test_cancelling_a_tool_leaves_its_outcome_unknown(portal, live_team):
    agent = Agent(portal.url, live_team.agent.token)

    async def main():
        began = asyncio.Event()

        @agent.tool
        async def hang():
            began.set()
            await asyncio.Event().wait()

        @agent.task
        async def stuck(run):
            await hang()

        running = asyncio.create_task(stuck())
        await began.wait()
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running

    asyncio.run(main())
    [run] = live_team.agent.get("/runs")["results"]
    [step] = live_team.agent.get(f"/runs/{run['id']}/steps")["results"]
    assert (run["status"], run["released"], step["state"]) == ("running", True, "unknown")
