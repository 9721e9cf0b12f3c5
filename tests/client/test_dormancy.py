"""Sleeping, signals, budgets and obligations through the client."""

import threading
from datetime import UTC, datetime, timedelta

import pytest

from agentpause_client import (
    Aborted,
    Busy,
    Dormant,
    Obligation,
    OutcomeUnknown,
    Paused,
    PendingApproval,
    ProhibitedInterruption,
    Refused,
    UsageError,
)
from tests.client.kit import got, in_background
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database


@pytest.fixture
def nap(owner):
    terms = {"type": "predictive", "reason": "Nothing is due", "resume_condition": "A reply", "max_seconds": 3600}
    return lambda run, key="night", **more: got(run.sleep(key, **{**terms, "safety_contact": owner.name, **more}))


def told(run):
    return [escalation["kind"] for escalation in run.escalations()]


def test_a_sleeper_is_released_and_every_replay_gets_what_it_left_and_what_woke_it(
    make_kit, proxy, live_team, nap, ledger
):
    kit, supplier = make_kit(url=proxy.url), make_kit(live_team.caller("agent", "bot", "--scope", "signal"))
    promise = Obligation("Reply", datetime.now(UTC) + timedelta(minutes=5), live_team.name("outsider"))
    drafts, seen = iter(range(9)), []
    kit.agent.credential("mail")(lambda: ledger.append("checked") or True)

    @kit.task(credentials=["mail"])
    async def restock(run):
        woke = await nap(run, signal="replied", notes=[next(drafts)], obligations=[promise])
        seen.append((woke.woken_by, woke.notes, woke.obligations, woke.data, run.obligations))
        await got(run.memo("think", ledger.append, "model"))
        await got(run.checkpoint("replied", obligations=[]))
        await got(run.ask("Done?"))

    held = Dormant.from_json(kit.stopped(Dormant, restock).to_json())
    record = kit.run().read()
    assert (record["status"], record["released"], told(kit.run())) == ("dormant", True, ["obligation"])
    assert (held.key, held.wake_by) == ("night", datetime.fromisoformat(record["dormancy"]["wake_by"]))
    assert [supplier.signal(held.run, name, {"eta": 3}) for name in ("other", "replied")] == [False, True]
    with pytest.raises(Refused):
        supplier.resume(held)

    for _ in range(2):
        with pytest.raises(PendingApproval):
            kit.resume(held)
    assert seen == [("signal", [0], [promise], {"eta": 3}, still_open) for still_open in ([promise], [])]
    assert (ledger, proxy.count("POST", "sleep")) == (["checked", "model"], 2)


def test_a_spent_budget_pauses_and_then_sleeps_only_if_a_person_extends_it(kit, live_team, owner, nap):
    live_team.configure(dormancy={"max_count": 0})

    @kit.task
    async def lazy(run):
        return [(await nap(run, key, type="peer_requested")).woken_by for key in "ab"]

    assert "extend the budget" in str(kit.stopped(Paused, lazy))
    assert ("budget" in str(kit.stopped(Paused, lazy)), told(kit.run())) == (True, ["budget_spent"])
    owner.control(kit.run(), "resume")
    assert kit.stopped(Paused, lazy).key == "b"
    owner.control(kit.run(), "budget", key="more", count=1)
    owner.control(kit.run(), "resume")
    kit.stopped(Dormant, lazy)
    owner.control(kit.run(), "wake", key="b")
    assert kit.start(lazy) == ["budget", "person"]


def test_heartbeats_are_promised_only_by_a_process_that_stays_and_then_are_sent(make_kit, proxy, owner, nap, caplog):
    kit = make_kit(url=proxy.url)

    @kit.task
    async def sleeper(run):
        await nap(run, heartbeat_seconds=1)

    kit.stopped(Dormant, sleeper, key="leaves", wait=0.01)
    assert (kit.run("leaves").read()["dormancy"]["heartbeat_seconds"], "no heartbeats" in caplog.text) == (None, True)

    waiting = in_background(kit.start, sleeper, wait=True)
    eventually(lambda: proxy.count("POST", "heartbeat"))
    assert kit.run().read()["dormancy"]["heartbeat_seconds"] == 1
    assert "reported lost" in str(kit.stopped(Dormant, sleeper))
    owner.control(kit.run(), "abort")
    assert isinstance(waiting.exception(60), Aborted)


def test_a_blocked_sleeper_sees_an_edit_and_wakes_into_a_pause(kit, owner, nap, ledger):
    @kit.task
    async def sleeper(run):
        instructions = run.instructions
        await nap(run)
        ledger.append(instructions)

    waiting = in_background(kit.start, sleeper, wait=True)
    run = kit.run()
    eventually(lambda: run.status == "dormant")
    owner.control(run, "edit", instruction="Hurry")
    owner.control(run, "pause")
    owner.control(run, "wake", key="night")
    assert (run.status, ledger) == ("paused", [])
    owner.control(run, "resume")
    waiting.result(60)
    assert (ledger, run.read()["edits"]) == ([["Hurry"]], [])


def test_a_sleep_lets_another_branchs_step_finish_and_holds_back_its_next(make_kit, proxy, nap, ledger):
    kit, began = make_kit(url=proxy.url), threading.Event()
    email = kit.effect("email")

    @kit.tool
    def slow():
        began.set()

    async def sleeper(run):
        await got(run.memo("began", began.wait))
        await nap(run)

    async def busy(run):
        await got(slow())
        await got(run.memo("asleep", lambda: eventually(lambda: kit.run().status == "dormant")))
        for call in (lambda: nap(run, "second"), email):
            with pytest.raises(Dormant, match="'night'"):
                await got(call())

    @kit.task
    async def both(run):
        await kit.gather(run, lambda: busy(run), lambda: sleeper(run))

    proxy.hold_back("results", until=lambda: proxy.count("POST", "sleep"))
    kit.stopped(Dormant, both)
    assert (kit.run().read()["dormancy"]["key"], ledger, proxy.count("POST", "steps")) == ("night", [], 2)


def test_workers_finish_a_tree_whose_child_slept_while_its_sibling_worked(kit, nap, ledger):
    email = kit.effect("email")

    @kit.task(key="child {seconds}")
    async def child(run, seconds):
        woken_by = seconds and (await nap(run, max_seconds=seconds)).woken_by
        await got(email(after=woken_by))

    @kit.task
    async def root(run):
        await kit.gather(run, lambda: child(1), lambda: child(0))

    held = kit.stopped(Dormant, root)
    assert (held.run, held.resume_run, ledger) == (kit.run("child 1").id, kit.run().id, [("email", 0)])
    with kit.working():
        eventually(lambda: kit.run().status == "completed")
    assert ledger == [("email", 0), ("email", "timer")]


def test_a_sleep_that_cannot_begin_says_why(kit, nap):
    debit = kit.effect("debit")
    whole = ProhibitedInterruption("transfer", [debit, "credit"], "Money in flight")

    async def main():
        async with kit.block(prohibited_interruptions=[whole]) as run:
            with pytest.raises(UsageError, match="also needs max_seconds"):
                await got(run.sleep("night", reason="Tired"))
            with pytest.raises(UsageError, match="no option note"):
                await nap(run, note="x")
            with pytest.raises(Refused, match="safety contact"):
                await nap(run, safety_contact="nobody")
            await got(run.checkpoint("promised", obligations=[Obligation("Reply", datetime.now(UTC))]))
            with pytest.raises(Refused, match=r"Reply.*delegate"):
                await nap(run)
            await got(run.checkpoint("kept", obligations=[]))
            await got(debit())
            await nap(run)

    with pytest.raises(Busy, match="prohibited interruption"):
        kit.do(main)


def test_a_signal_from_code_that_runs_again_is_sent_once(kit):
    peer = kit.caller.open()
    send = kit.agent.asignal if kit.is_async else kit.agent.signal

    @kit.tool(retry_safe=True)
    async def nudge():
        await got(send(peer.id, "from a tool"))
        raise TimeoutError

    @kit.task
    async def sender(run):
        with pytest.raises(UsageError, match="pass key="):
            await got(send(peer.id, "from a task"))
        await got(send(peer.id, "from a task", key="once"))
        await got(nudge())

    for _ in range(2):
        kit.stopped(OutcomeUnknown, sender)
    names = [entry["data"]["name"] for entry in peer.journal() if entry["type"] == "signal.received"]
    assert names == ["from a task", "from a tool"]
