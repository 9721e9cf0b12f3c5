"""Pauses, aborts, credentials and undo through the client."""

import pytest

from agentpause_client import Aborted, Denied, Paused, PendingApproval, ProhibitedInterruption, StepUndone
from tests.client.kit import got
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize(("verb", "hold", "status"), [("pause", Paused, "paused"), ("abort", Aborted, "aborted")])
def test_a_stop_between_debit_and_credit_lets_only_the_credit_go(kit, owner, ledger, verb, hold, status):
    debit, credit = kit.effect("debit"), kit.effect("credit")

    @kit.task(prohibited_interruptions=[ProhibitedInterruption("transfer", [debit, credit], "Money in flight")])
    async def transfers(run):
        for n in range(2):
            await got(debit(n=n))
            owner.control(kit.run(), verb)
            await got(run.memo(f"fee {n}", int))
            await got(run.checkpoint(f"debited {n}", next="Credit"))
            await got(credit(n=n))

    kit.stopped(hold, transfers)
    assert (ledger, kit.run().status, kit.run().escalations()) == ([("debit", 0), ("credit", 0)], status, [])


def test_a_denied_credit_closes_its_transfer_so_that_the_run_can_fail(kit):
    debit, credit = kit.effect("debit"), kit.effect("credit")

    @kit.task(tools=[debit], prohibited_interruptions=[ProhibitedInterruption("transfer", [debit, credit], "Money")])
    async def transfer(run):
        await got(debit())
        await got(credit())

    kit.stopped(Denied, transfer)
    assert (kit.run().status, [told["kind"] for told in kit.run().escalations()]) == ("failed", ["interrupted"])


def test_a_pause_waits_for_a_declared_pause_point_and_holds_back_the_end(kit, owner, ledger):
    tidy, deploy = kit.effect("tidy"), kit.effect("deploy")

    @kit.task(pause_points=[deploy])
    async def release(run):
        await got(run.memo("pause", lambda: owner.control(kit.run(), "pause", grace_seconds=600) and None))
        await got(tidy())
        await got(deploy())
        await got(run.memo("again", lambda: owner.control(kit.run(), "pause", grace_seconds=600) and None))
        return "released"

    for done in ([("tidy",)], [("tidy",), ("deploy",)]):
        kit.stopped(Paused, release)
        assert (ledger, kit.run().status) == (done, "paused")
        owner.control(kit.run(), "resume")
    assert kit.start(release) == "released"


def test_a_run_of_nothing_but_memos_stops_for_a_pause(kit, owner, ledger):
    def think(n):
        ledger.append(n)
        owner.control(kit.run(), "pause")

    @kit.task
    async def ponder(run):
        for n in range(3):
            await got(run.memo(f"turn {n}", think, n))

    for _ in range(2):
        kit.stopped(Paused, ponder)
    assert (ledger, kit.run().status) == ([0], "paused")


def test_a_credential_that_fails_after_a_hold_pauses_the_run(kit, owner, ledger):
    refund, checks = kit.refund(), [True, ConnectionError()]

    @kit.agent.credential("payments")
    async def payments_work():
        if isinstance(check := checks.pop(), Exception):
            raise check
        return check

    @kit.task(credentials=["payments"])
    async def support(run):
        return await got(refund("a", 180))

    owner.decide(kit.stopped(PendingApproval, support).approval, "approve")
    kit.stopped(Paused, support)
    assert (ledger, [told["kind"] for told in kit.run().escalations()]) == ([], ["credentials_failed"])
    owner.control(kit.run(), "resume")
    assert (kit.start(support), checks) == ({"paid": 180}, [])


def test_after_an_abort_the_worker_undoes_what_it_can_newest_first(kit, owner, ledger):
    flight, email, hotel = kit.effect("flight"), kit.effect("email"), kit.effect("hotel")

    @flight.undo
    def cancel_flight(args, result):
        ledger.append(("cancel flight", args, result))

    @hotel.undo
    async def cancel_hotel(args, result):
        ledger.append(("cancel hotel", args, result))

    @kit.task
    async def trip(run):
        await got(flight(id=1))
        await got(email.options(key="email")())
        await got(hotel(id=3))
        await got(run.ask("Go?"))

    held = kit.stopped(PendingApproval, trip)
    for verb in ("pause", "undo", "abort"):
        owner.control(kit.run(), verb)
    ledger.clear()
    with kit.working():
        eventually(lambda: not kit.run().read()["undo_queue"])
        assert (len(ledger), owner.control(kit.run(), "undo")["undo_queue"]) == (2, [])

    assert ledger == [("cancel hotel", {"id": 3}, {"id": 3}), ("cancel flight", {"id": 1}, {"id": 1})]
    assert [(told["kind"], told["subject"]) for told in kit.run().escalations()] == [("not_undone", "email")]
    with pytest.raises(Aborted):
        kit.resume(held)


def test_a_block_is_undone_by_resume_and_builds_on_nothing_undone(kit, owner, ledger):
    debit, credit = kit.effect("debit"), kit.effect("credit", ask=True)

    @debit.undo
    def put_back(args, result):
        ledger.append("put back")

    async def main():
        async with kit.block():
            await got(debit())
            await got(credit())

    with pytest.raises(PendingApproval):
        kit.do(main)
    owner.control(kit.run(), "pause")
    owner.control(kit.run(), "undo")
    with pytest.raises(Paused):
        kit.resume(kit.run().id)
    assert owner.control(kit.run(), "resume", 409)["code"] == "undone"
    with pytest.raises(Paused):
        kit.do(main)
    assert ledger == [("debit",), "put back"]


def test_a_replay_that_comes_to_an_undone_step_does_not_build_on_it(kit, owner, ledger):
    """A run that has ended can be undone, and a block of that key can then be entered again."""
    debit = kit.effect("debit")

    @debit.undo
    def put_back(args, result):
        ledger.append("put back")

    async def main():
        async with kit.block():
            await got(debit())

    kit.do(main)
    owner.control(kit.run(), "undo")
    with pytest.raises(StepUndone):
        kit.do(main)
    assert ledger == [("debit",), "put back"]
