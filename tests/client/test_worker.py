"""Which runs a worker takes up, and what it does with those that cannot move."""

import asyncio

import pytest

from agentpause_client import Busy, PendingApproval
from tests.client.kit import got
from tests.support.portal import eventually


def test_a_run_behind_anothers_once_key_is_released_later_and_goes_on_when_it_can(kit, owner, ledger, monkeypatch):
    refund, delays = kit.refund(once="agent"), []
    keeper = kit.agent._link.keeper
    send_later = keeper.send_later
    monkeypatch.setattr(keeper, "send_later", lambda *letter: delays.append(letter[2]) or send_later(*letter))

    @kit.task
    async def support(run):
        return await got(refund("a", 180))

    held = kit.stopped(PendingApproval, support, key="first")
    kit.stopped(Busy, support, key="second")
    with kit.working():
        eventually(lambda: len(delays) >= 3)
        owner.decide(held.approval, "approve")
        eventually(lambda: kit.run("second").status == "completed")
    assert (delays[0] < delays[2], ledger) == (True, [("refund", 180)])


def test_a_worker_runs_tasks_of_the_other_kind_too(kit, owner, ledger):
    @kit.agent.task(key="sync")
    def blocking(run):
        return run.ask("Go?")

    @kit.agent.task(key="async")
    async def awaiting(run):
        return await run.ask("Go?")

    for start in (blocking, lambda: asyncio.run(awaiting())):
        with pytest.raises(PendingApproval) as caught:
            start()
        owner.decide(caught.value.approval, "answer", answer="Yes")
    with kit.working():
        eventually(lambda: [kit.run(key).read()["result"] for key in ("sync", "async")] == ["Yes", "Yes"])


def test_a_parent_leaves_a_child_to_the_worker_that_has_it(kit, owner, ledger):
    refund = kit.refund()

    @kit.task(key="child")
    async def child(run):
        return await got(refund("a", 180))

    @kit.task
    async def root(run):
        return await got(child())

    owner.decide(kit.stopped(PendingApproval, root).approval, "approve")
    claimed = kit.caller.claim(tasks=["child"])
    assert (kit.stopped(Busy, root).run, ledger, kit.run("child").read()["worker"]) == (claimed["id"], [], "w1")
    assert kit.resume(claimed["id"]) == kit.start(root) == {"paid": 180}


def test_a_settlement_in_the_middle_of_a_run_comes_to_be_delivered(kit, owner):
    @kit.tool(key="wire")
    def wire():
        raise TimeoutError

    @kit.task
    async def both(run):
        try:
            await got(wire())
        finally:
            await got(run.ask("Done?"))

    kit.stopped(PendingApproval, both)
    run = kit.run()
    attempt = run.steps()["wire"]["attempt"]
    owner.post(f"/runs/{run.id}/settle", key="wire", attempt=attempt, outcome="done", reason="Seen")
    with kit.working():
        eventually(lambda: any("delivered" in kind for kind in run.types()))
    assert kit.caller.claim() is None
