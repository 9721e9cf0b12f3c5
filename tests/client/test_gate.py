"""Approvals, questions and replay through the client."""

import pytest

from agentpause_client import Denied, PendingApproval, RunFailed, current_step
from tests.client.kit import got, in_background, pending
from tests.support.team import REFUND

pytestmark = pytest.mark.one_database


@pytest.fixture(params=["sync", "async"])
def mode(request):
    return request.param


@pytest.mark.parametrize(
    ("decision", "more", "told", "paid"),
    [
        ("approve", {}, [False, 180, None], [180]),
        ("deny", {}, ["person", "Checked the order"], []),
        ("steer", {"args": {**REFUND, "amount": 90}, "instruction": "Half"}, [True, 90, "Half"], [90]),
    ],
)
def test_a_held_refund_pays_what_was_decided_once(kit, owner, ledger, decision, more, told, paid):
    lookup, refund, seen = kit.effect("lookup"), kit.refund(once="agent"), []

    @kit.task
    async def support(run, look):
        if look:
            await got(lookup(order="ORD-3300"))
        try:
            outcome = await got(refund.outcome(**REFUND))
            seen.append([outcome.steered, outcome.result["paid"], outcome.instruction])
        except Denied as denied:
            seen.append([denied.by, denied.reason])
        return await got(run.ask("Anything else?")) if look else None

    held = PendingApproval.from_json(kit.stopped(PendingApproval, support, True).to_json())
    assert (ledger, kit.run().read()["released"]) == ([("lookup", "ORD-3300")], True)

    owner.decide(held.approval, decision, **more)
    for _ in range(2):
        question = kit.stopped(PendingApproval, support, True)
    owner.decide(question.approval, "answer", answer="No")
    assert [kit.resume(held), kit.resume(held)] == ["No", "No"]
    kit.start(support, False, key="a fresh run")

    assert seen == [told] * 4
    assert ledger == [("lookup", "ORD-3300"), *(("refund", amount) for amount in paid)]


def test_one_email_and_one_draft_outlive_three_review_rounds(kit, owner, ledger):
    email = kit.effect("email")

    @kit.task
    async def review(run):
        draft = await got(run.memo("draft", lambda: ledger.append("model") or ("a", "tuple")))
        assert draft == ["a", "tuple"]
        await got(email(to="editor"))
        return [await got(run.ask("Good?", schema={"type": "integer"}, key=f"round {n}")) for n in range(3)]

    for answer in range(3):
        held = kit.stopped(PendingApproval, review)
        owner.decide(held.approval, "answer", 422, answer="not a number")
        owner.decide(held.approval, "answer", answer=answer)
    assert (kit.resume(held.run), ledger) == ([0, 1, 2], ["model", ("email", "editor")])


def test_parallel_calls_decided_in_reverse_each_get_their_own_answer(kit, owner, ledger):
    refund = kit.refund()

    async def pay(order):
        try:
            return (await got(refund(order, 180)))["paid"]
        except Denied:
            return "denied"

    @kit.task
    async def three(run):
        return await kit.gather(run, *(lambda order=order: pay(order) for order in "abc"))

    kit.stopped(PendingApproval, three)
    tokens = {approval["args"]["order"]: approval["token"] for approval in pending(owner, 3)}
    owner.decide(tokens["c"], "approve")
    held = kit.stopped(PendingApproval, three)
    assert ledger == [("refund", 180)]
    owner.decide(tokens["b"], "deny")
    owner.decide(tokens["a"], "steer", args={"order": "a", "amount": 90})
    assert (kit.resume(held), ledger) == ([90, "denied", 180], [("refund", 180), ("refund", 90)])


def test_a_block_with_wait_goes_on_in_place_and_its_tool_is_told_the_instruction(kit, owner):
    @kit.tool(ask=True)
    def deploy(version, region="eu"):
        return [version, region, current_step().instruction]

    async def main(wait):
        async with kit.block(wait=wait) as run:
            run.set_result(await got(deploy.options(reason="Fixes login")("v2")))

    with pytest.raises(PendingApproval):
        kit.do(main, 0.05)
    waiting = in_background(kit.do, main, True)
    [approval] = pending(owner)
    assert (approval["args"], approval["reason"]) == ({"version": "v2", "region": "eu"}, "Fixes login")
    owner.decide(approval["token"], "steer", args={"version": "v1", "region": "us"}, instruction="Slowly")
    waiting.result(60)
    assert (kit.run().status, kit.run().read()["result"]) == ("completed", ["v1", "us", "Slowly"])


def test_a_hold_that_the_task_swallows_still_keeps_the_run_open(kit, owner):
    refund = kit.refund()

    @kit.task
    async def careless(run):
        try:
            await got(refund(**REFUND))
        except BaseException:
            return "all done"

    held = kit.stopped(PendingApproval, careless)
    assert (kit.run().status, pending(owner)[0]["token"]) == ("waiting", held.approval)


def test_an_approval_does_not_outlive_its_tool_and_the_uncaught_denial_fails_the_run(kit, live_team, ledger):
    refund = kit.refund()

    @kit.task
    async def support(run):
        await got(refund(**REFUND))

    live_team.owner.decide(kit.stopped(PendingApproval, support).approval, "approve")
    live_team.configure(tools=["lookup"])
    assert kit.stopped(Denied, support).by == "policy"
    assert (kit.stopped(RunFailed, support).error["type"], ledger) == ("Denied", [])


def test_a_run_has_only_the_tools_that_it_declared_and_gains_none(kit, live_team, ledger):
    live_team.configure(tools=["lookup", "email"])
    tools = [kit.effect(name) for name in ("lookup", "email", "deploy")]

    @kit.task(tools=[tools[0], "deploy"])
    async def narrow(run):
        live_team.configure(tools=["*"])
        await got(tools[0]())
        for tool in tools[1:]:
            with pytest.raises(Denied):
                await got(tool())

    kit.start(narrow)
    assert ledger == [("lookup",)]
