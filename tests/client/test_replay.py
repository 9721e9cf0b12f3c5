"""What a replay costs, and what it refuses."""

import itertools

import pytest

from agentpause_client import NotJson, PendingApproval, ReplayDiverged, ResultNotStored, UsageError
from tests.client.kit import got


def test_a_replayed_step_is_checked_like_a_new_one(kit, ledger):
    note, flags = kit.effect("note", key="note"), iter([1, 1.0, True])

    @kit.task
    async def noting(run):
        flag = next(flags)
        await got(note(flag=flag))
        with pytest.raises(UsageError, match="twice"):
            await got(note(flag=flag))
        await got(run.ask("Done?"))

    for stop in (PendingApproval, PendingApproval, ReplayDiverged):
        kit.stopped(stop, noting)
    assert ledger == [("note", 1)]


def test_a_long_run_resumes_in_a_few_requests(make_kit, proxy, owner, ledger):
    kit = make_kit(url=proxy.url)
    note = kit.effect("note")

    @kit.task
    async def long(run):
        for n in range(8):
            await got(note(n=await got(run.memo(f"think {n}", int, n))))
            await got(run.checkpoint(f"after {n}", next=f"Note {n + 1}"))
            await got(run.memo(f"read {n}", str.zfill, "", 900_000))  # four of these fill a page
        return await got(run.ask("Done?"))

    held = kit.stopped(PendingApproval, long)
    owner.decide(held.approval, "answer", answer="Yes")
    proxy.requests.clear()

    assert (kit.resume(held), len(ledger), kit.run().read()["next"]) == ("Yes", 8, "Note 8")
    assert [route for method, route in proxy.requests if method == "POST"] == ["steps", "finish"]
    assert (proxy.count("GET", "steps"), proxy.count("GET", "memos")) == (0, 1)


@pytest.mark.parametrize("options", [{}, {"key": "email"}], ids=["key from the arguments", "key from a template"])
def test_a_replay_that_diverges_repeats_nothing_and_tells_the_owner(kit, ledger, options):
    email, clock = kit.effect("email", **options), itertools.count()

    @kit.task
    async def unsteady(run):
        try:
            await got(email(at=next(clock)))
        except Exception:
            return "swallowed"
        return await got(run.ask("Done?"))

    kit.stopped(PendingApproval, unsteady)
    assert "run.memo()" in str(kit.stopped(ReplayDiverged, unsteady))
    assert (ledger, kit.run().status) == ([("email", 0)], "paused")
    assert [told["kind"] for told in kit.run().escalations()] == ["paused_by_agent"]


def test_branches_that_replay_out_of_order_are_not_mistaken_for_divergence(kit, owner, ledger):
    note = kit.effect("note")

    @kit.task
    async def both(run):
        async def gated():
            await got(run.ask("Go?"))
            await got(note(n=1))

        await kit.gather(run, gated, lambda: note(n=2))

    owner.decide(kit.stopped(PendingApproval, both).approval, "answer", answer="Go")
    kit.start(both)
    assert ledger == [("note", 2), ("note", 1)]


def test_the_same_call_twice_is_loud_unless_told_apart(kit, ledger):
    ping = kit.effect("ping")

    async def main():
        async with kit.block():
            await got(ping())
            with pytest.raises(UsageError, match="twice"):
                await got(ping())
            await got(ping.options(call_id="call_7")())
            await got(ping.options(key="k" * 300)())
            await got(ping.options(key="k" * 301)())

    for _ in range(2):
        kit.do(main)
    assert (len(ledger), "call_7" in kit.run().steps()) == (4, True)


def test_a_result_that_cannot_be_stored_is_done_and_raises_on_every_replay(kit, ledger):
    @kit.tool
    def fetch(kind):
        ledger.append(kind)
        return {"object": object(), "huge": "x" * 9_000_000}[kind]

    async def main():
        async with kit.block():
            with pytest.raises(NotJson):
                await got(fetch(float("nan")))
            for kind in ("object", "huge"):
                with pytest.raises(ResultNotStored):
                    await got(fetch(kind))

    for _ in range(2):
        kit.do(main)
    assert (ledger, {step["state"] for step in kit.run().steps().values()}) == (["object", "huge"], {"done"})


def test_a_tool_runs_nowhere_but_directly_in_a_run_of_its_own_agent(kit, make_kit, ledger):
    ping, foreign = kit.effect("ping"), make_kit().effect("foreign")

    async def in_memo():
        return await got(ping())

    async def main():
        with pytest.raises(UsageError, match="outside a run"):
            await got(ping())
        async with kit.block() as run:
            with pytest.raises(UsageError, match="inside a memo"):
                await got(run.memo("m", in_memo))
            with pytest.raises(UsageError, match="another Agent"):
                await got(foreign())

    kit.do(main)
    assert ledger == []


def test_a_run_key_is_not_reused_for_other_input(kit):
    @kit.task
    async def echo(run, text):
        return text

    assert kit.start(echo, "one") == "one"
    assert "new key" in str(kit.stopped(UsageError, echo, "two"))


def test_a_whole_number_names_the_same_step_with_or_without_its_point(kit, ledger):
    pay = kit.effect("pay", once="agent")

    async def main(key, amount):
        async with kit.block(key):
            await got(pay(amounts=[amount]))

    kit.do(main, "first", 180)
    kit.do(main, "second", 180.0)
    assert ledger == [("pay", [180])]
