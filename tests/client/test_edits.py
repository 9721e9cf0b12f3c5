"""A person's edits change what a task does next, and never what it has done."""

import asyncio

import pytest

from agentpause_client import Agent, Edited, PendingApproval
from tests.client.kit import got, in_background, pending
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database


def test_an_edited_context_changes_the_step_that_was_held_but_not_one_that_is_done(kit, owner, ledger):
    quote, refund = kit.effect("quote", key="quote"), kit.refund()

    @kit.task(context={"amount": 180})
    async def support(run):
        amount = run.context["amount"]
        await got(quote(amount=amount))
        await got(refund("a", amount))
        await got(run.ask("Done?"))
        return [(edit.by, edit.context) for edit in run.edits]

    kit.stopped(PendingApproval, support)
    owner.control(kit.run(), "edit", context={"amount": 90})
    owner.decide(kit.stopped(PendingApproval, support).approval, "answer", answer="Yes")
    assert kit.start(support) == [[owner.name, {"amount": 90}]]
    assert ledger == [("quote", 180), ("refund", 90)]


def test_an_instruction_has_the_model_think_again_from_the_last_effect(kit, owner, ledger):
    lookup, refund = kit.effect("lookup"), kit.refund()

    def model(ctx, instructions):
        ledger.append(("model", ctx))
        return int(instructions[-1]) if instructions else 180

    @kit.task
    async def loop(run):
        await got(lookup(about=await got(run.memo("turn 1", model, 1, run.instructions))))
        await got(refund("a", await got(run.memo("turn 2", model, 2, run.instructions))))
        await got(run.ask("Done?"))

    kit.stopped(PendingApproval, loop)
    ledger.clear()
    for instruction in ("150", "90", "10"):
        owner.control(kit.run(), "edit", instruction=instruction)
        for _ in range(2):
            kit.stopped(PendingApproval, loop)
    assert ledger == [("model", 2), ("model", 2), ("refund", 90)]


def test_a_waiting_task_starts_over_to_read_an_edit_before_confirming_it(kit, owner, ledger):
    refund, passes = kit.refund(), []

    @kit.task(plan=[180])
    async def support(run):
        passes.append((run.plan, len(kit.run().read()["edits"])))
        return await got(refund("a", run.plan[0]))

    waiting = in_background(kit.start, support, wait=True)
    pending(owner)
    owner.control(kit.run(), "edit", plan=[90])
    assert (waiting.result(60), passes, ledger) == ({"paid": 90}, [([180], 0), ([90], 1)], [("refund", 90)])


def test_a_block_that_an_edit_overtakes_confirms_nothing_until_it_is_entered_again(kit, owner, ledger):
    email = kit.effect("email")

    def edit():
        owner.control(kit.run(), "pause")
        kit.run().post("heartbeat")
        owner.control(kit.run(), "edit", context={"to": "new"})
        owner.control(kit.run(), "resume")

    async def main(meanwhile):
        async with kit.block(context={"to": "old"}) as run:
            to = run.context["to"]
            meanwhile()
            await got(email(to=to))

    with pytest.raises(Edited):
        kit.do(main, edit)
    assert (ledger, len(kit.run().read()["edits"])) == ([], 1)
    kit.do(main, lambda: None)
    assert (ledger, kit.run().read()["edits"]) == ([("email", "new")], [])


def test_one_branchs_checkpoint_is_no_edit_to_another_that_waits(make_kit, proxy, owner):
    kit = make_kit(url=proxy.url)

    def answer_before_the_checkpoint_returns():
        owner.decide(pending(owner)[0]["token"], "answer", answer="Go")
        eventually(lambda: not kit.run().read()["undelivered"])

    async def plan(run):
        await got(run.memo("asked", lambda: pending(owner) and None))
        await got(run.checkpoint("planned", plan=["go"]))

    async def main():
        async with kit.block(wait=True) as run:
            return await kit.gather(run, lambda: run.ask("Go?"), lambda: plan(run))

    proxy.lose_answer("checkpoint", answer_before_the_checkpoint_returns)
    assert kit.do(main) == ["Go", None]


def test_an_edit_that_would_repeat_an_effect_with_other_arguments_asks_a_person(kit, owner, ledger):
    email = kit.effect("email")

    @kit.task(context={"to": "old"})
    async def notify(run):
        await got(email(to=run.context["to"]))
        await got(run.ask("Done?"))

    kit.stopped(PendingApproval, notify)
    owner.control(kit.run(), "edit", context={"to": "new"})
    kit.stopped(PendingApproval, notify)
    assert "may repeat" in pending(owner)[0]["reason"]
    assert ledger == [("email", "old")]


def test_a_task_that_ignores_an_edit_neither_overwrites_it_nor_acts_unasked(kit, owner, ledger):
    deploy = kit.effect("deploy")

    @kit.task
    async def heedless(run):
        await got(run.ask("Go?"))
        await got(run.checkpoint("going", plan=["deploy"]))
        await got(deploy())

    kit.stopped(PendingApproval, heedless)
    owner.control(kit.run(), "edit", plan=["do not deploy"])
    owner.decide(kit.stopped(PendingApproval, heedless).approval, "answer", answer="Go")
    kit.stopped(PendingApproval, heedless)
    assert "without reading the edited plan" in pending(owner)[0]["reason"]
    assert (ledger, kit.run().read()["plan"]) == ([], ["do not deploy"])


def test_an_edit_leaves_a_once_key_to_be_steered(kit, owner, ledger):
    refund = kit.refund(once="agent")

    @kit.task(context={"amount": 180})
    async def support(run):
        return await got(refund("a", run.context["amount"]))

    kit.stopped(PendingApproval, support)
    owner.control(kit.run(), "edit", context={"amount": 90})
    held = kit.stopped(PendingApproval, support)
    assert (held.key, '"amount": 90' in kit.run().read()["next"], ledger) == ("a:refund", True, [])
    owner.decide(held.approval, "steer", args={"order": "a", "amount": 90})
    assert kit.start(support) == {"paid": 90}


def test_a_task_that_started_over_for_an_edit_can_still_be_cancelled(portal, live_team, owner):
    agent, passes = Agent(portal.url, live_team.agent.token), []

    @agent.tool(ask=True)
    async def email():
        raise AssertionError("Nobody approved this.")

    @agent.task
    async def notify(run):
        passes.append(run.instructions)
        await email()

    async def main():
        running = asyncio.create_task(notify.start(key="run", wait=True))
        [first] = await asyncio.to_thread(pending, owner)
        owner.post(f"/runs/{first['run']}/edit", reason="It was curt", instruction="Be polite")
        await asyncio.to_thread(pending, owner)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running

    asyncio.run(main())
    assert len(passes) == 2
