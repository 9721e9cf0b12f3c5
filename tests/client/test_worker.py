"""Which runs a worker takes up, and what it does with those that cannot move."""

import asyncio

import pytest

from agentpause_client import Busy, PendingApproval, Unavailable
from tests.client.kit import got, in_background, pending
from tests.support.portal import eventually


def test_a_run_behind_anothers_once_key_rests_until_that_step_moves(kit, owner, ledger):
    refund = kit.refund(once="agent")

    @kit.task
    async def support(run):
        return await got(refund("a", 180))

    held = kit.stopped(PendingApproval, support, key="first")
    kit.stopped(Busy, support, key="second")
    assert kit.caller.claim() is None
    waiting = in_background(kit.start, support, key="third", wait=True)
    eventually(lambda: any("awaited" in kind for kind in kit.run("third").types()))
    with kit.working():
        owner.decide(held.approval, "approve")
        eventually(lambda: kit.run("second").status == "completed")
    assert (waiting.result(60), ledger) == ({"paid": 180}, [("refund", 180)])


def test_a_run_that_keeps_coming_back_without_moving_is_released_later_each_time(kit, monkeypatch):
    renewer, delays = kit.agent._runtime.renewer, []
    send_later = renewer.send_later
    monkeypatch.setattr(renewer, "send_later", lambda path, body, delay: delays.append(delay) or send_later(path, body))

    @kit.task
    async def stuck(run):
        if len(delays) < 3:
            raise Unavailable("Another portal is away.")

    kit.stopped(Unavailable, stuck)
    with kit.working():
        eventually(lambda: kit.run().status == "completed")
    assert 0 < delays[0] < delays[2]


def test_a_stopping_worker_gives_up_a_child_that_waits_in_place(kit, owner):
    @kit.task(key="child")
    async def child(run):
        await got(run.ask("And then?"))

    @kit.task
    async def root(run):
        await got(run.ask("Go?"))
        await got(child.start(wait=True))

    owner.decide(kit.stopped(PendingApproval, root).approval, "answer", answer="Go")
    with kit.working() as stop:
        pending(owner)
        stop.set()
        kit.signal(kit.run("child").id, "ends the long-poll")
    assert [kit.run(key).read()["released"] for key in ("run", "child")] == [True, True]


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


def test_a_settlement_in_the_middle_of_a_run_is_delivered_by_the_next_replay(kit, owner):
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
    kit.stopped(PendingApproval, both)
    assert (run.read()["undelivered"], kit.caller.claim()) == ([], None)
