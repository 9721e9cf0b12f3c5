"""How many requests the common paths cost. docs/agents/client.md gives the same counts."""

from contextlib import suppress

import pytest

from agentpause_client import PendingApproval
from tests.client.kit import got
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database

STEP = ["POST steps", "POST results"]


def sent(proxy, run):
    return [f"{method} {'run' if route == run else route}" for method, route in proxy.requests]


def support_task(kit):
    refund = kit.refund()

    @kit.task
    async def support(run):
        await got(refund("small", 20))
        await got(refund("large", 180))

    return support


def test_an_approval_cycle_costs_eight_requests_and_a_finished_run_one(make_kit, proxy, owner, ledger):
    kit = make_kit(url=proxy.url)
    support = support_task(kit)
    held = kit.stopped(PendingApproval, support)
    assert sent(proxy, held.run) == ["POST runs", *STEP, "POST steps"]
    assert kit.run().read()["released"]

    owner.decide(held.approval, "approve")
    proxy.requests.clear()
    kit.resume(held)
    assert sent(proxy, held.run) == ["GET run", *STEP, "POST finish"]

    proxy.requests.clear()
    kit.start(support)
    assert (sent(proxy, held.run), ledger) == (["POST runs"], [("refund", 20), ("refund", 180)])


def test_a_cycle_that_waits_costs_eight(make_kit, proxy, owner):
    kit = make_kit(url=proxy.url)

    def approve():
        [approval] = owner.get("/approvals", status="pending")["results"]
        return owner.decide(approval["token"], "approve")

    support = support_task(kit)
    run = kit.caller.post("/runs", 201, key="run", intent="Refund", task="support", input={})["id"]
    proxy.hold_back(run, approve)
    kit.start(support, wait=True)
    assert sent(proxy, run) == ["POST runs", *STEP, "POST steps", "GET run", *STEP, "POST finish"]


def test_a_run_is_not_released_while_its_other_branches_work(make_kit, proxy):
    kit = make_kit(url=proxy.url)
    refund, released = kit.refund(), []

    def look():
        eventually(lambda: kit.run().status == "waiting")
        released.append(kit.run().read()["released"])

    @kit.task
    async def both(run):
        await kit.gather(run, lambda: refund("large", 180), lambda: run.memo("look", look))

    kit.stopped(PendingApproval, both)
    assert (released, kit.run().read()["released"]) == ([False], True)


def test_a_run_that_goes_on_after_catching_its_hold_is_released_again(kit, ledger):
    refund = kit.refund()

    @kit.task
    async def stubborn(run):
        with suppress(PendingApproval):
            await got(refund("large", 180))
        await got(refund("small", 20))
        assert not kit.run().read()["released"]

    kit.stopped(PendingApproval, stubborn)
    assert (ledger, kit.run().read()["released"]) == ([("refund", 20)], True)
