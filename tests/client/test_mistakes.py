"""What a new author gets wrong, and that each error says what to do next."""

import asyncio
import re
import socket
from contextlib import closing
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial

import pytest

from agentpause_client import (
    Agent,
    Denied,
    Hold,
    NotJson,
    Obligation,
    PendingApproval,
    Refused,
    ReplayDiverged,
    ResultNotStored,
    RunFailed,
    Unavailable,
    UsageError,
    current_step,
)
from tests.client.kit import got, single
from tests.support.api import Caller

pytestmark = pytest.mark.one_database


@pytest.fixture
def idle_url():
    """A port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def agent(portal, live_team):
    with closing(Agent(portal.url, live_team.agent.token)) as agent:
        yield agent


@pytest.mark.parametrize(
    ("url", "fault"),
    [
        (None, "is missing"),
        ("localhost:8000", "does not start with http://"),
        ("ap_a_token_in_its_place", "does not start with http://"),
        ("http://127.0.0.1:80x0", "malformed"),
        ("http://127.0.0.1:80000", "malformed"),
        ("http://[::1", "malformed"),
        ("http://lead:in_its_place@127.0.0.1:8000", "a user"),
        ("http://127.0.0.1:8000/admin/login/?next=/", "a query"),
        ("http://127.0.0.1:8000/api/v1/", "the client adds"),
    ],
)
def test_an_address_that_cannot_work_is_refused_and_not_quoted(url, fault, monkeypatch):
    monkeypatch.delenv("AGENTPAUSE_URL", raising=False)
    with pytest.raises(UsageError, match=f"{fault}.*Set AGENTPAUSE_URL") as caught:
        Agent(url, "token")
    assert "in_its_place" not in str(caught.value)


@pytest.mark.parametrize("token", [None, " \n", "Bearer ap_1", "ap_1\nap_2", "ap_…"], ids=ascii)
def test_a_token_that_cannot_work_is_refused(token, idle_url, monkeypatch):
    monkeypatch.delenv("AGENTPAUSE_TOKEN", raising=False)
    with pytest.raises(UsageError, match=r"Set AGENTPAUSE_TOKEN.*agentpause token create --agent"):
        Agent(idle_url, token)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda agent: agent.tool(lambda: None)(), "outside a run.*Call it from a task"),
        (lambda agent: agent.tool("refund"), "Options go by name"),
        (lambda agent: agent.task("support"), "Options go by name"),
        (lambda agent: agent.tool(partial(print)), "a function or a bound method"),
        (lambda agent: agent.tool(key="{ordr}")(lambda order: None), "not a parameter.*It can use: order"),
        (lambda agent: agent.tool(secret="pasword")(lambda password: None), "not a parameter"),
        (lambda agent: agent.tool(asks=True)(lambda: None), "no option asks. It has .*ask,"),
        (lambda agent: agent.tool(once=True)(lambda: None), "once= takes"),
        (lambda agent: agent.tool(lambda *orders: None), "with names"),
        (lambda agent: agent.tool(lambda: (yield)), "generator"),
        (lambda agent: agent.task(lambda: None), "first parameter"),
        (lambda agent: agent.task(pause_point=["a"])(lambda run: None), "no option pause_point. It has .*pause_points"),
        (lambda agent: agent.task(tools="refund")(lambda run: None)(), "takes a list"),
        (lambda agent: agent.task(credentials=["bank"])(lambda run: None)(), "has no check"),
        (lambda agent: agent.task(lambda run: None).start(key=4711), "4711 is not a key. Pass a string"),
        (lambda agent: agent.task(lambda run: None).start(key=""), "is not a key"),
        (lambda agent: agent.task(key="{ticket}")(lambda run, ticket: None)(""), "is not a key"),
        (lambda agent: agent.task(lambda run, key="a": None).start(key="b"), r"Write .*options\(key="),
        (lambda agent: agent.task(lambda run: None).start(wait="5m"), "a number of seconds"),
        (lambda agent: agent.run(4711), "is not a key"),
        (lambda agent: agent.resume("run", wait=timedelta(minutes=5)), "a number of seconds"),
        (lambda agent: agent.resume(None), "a hold or a run's id"),
        (lambda agent: agent.resume(""), "a hold or a run's id"),
        (lambda agent: agent.resume(Hold("", run="r").to_json()), r"Hold\.from_json"),
        (lambda agent: agent.work(), "no tasks"),
        (lambda agent: agent.task(lambda run: None) and asyncio.run(agent.awork(concurrency=0)), "1 or more"),
        (lambda agent: current_step(), "body of a tool"),
        (lambda agent: PendingApproval.from_json('{"run": 1}'), "to_json"),
        (lambda agent: PendingApproval.from_json(Hold("", run="r").to_json()), "not a saved PendingApproval"),
        (lambda agent: Obligation("Reply", datetime.fromisoformat("2030-01-01")), "time zone"),
    ],
)
def test_a_mistake_is_caught_before_anything_is_sent(idle_url, mistake, advice):
    with pytest.raises(UsageError, match=advice):
        mistake(Agent(idle_url, "token", patience=0))


def test_a_task_that_forgets_its_run_is_told_so(idle_url):
    @Agent(idle_url, "token").task
    def support(ticket):
        return ticket

    with pytest.raises(TypeError, match=r"support\(\): too many .* first parameter is the run"):
        support("ORD-3300")


@pytest.mark.slow
def test_a_wrong_port_is_logged_while_it_is_tried_and_then_raised(make_kit, idle_url, caplog, monkeypatch):
    monkeypatch.setattr("agentpause_client.transport.portal._QUIET_TRIES", 0)
    kit = make_kit(url=idle_url, patience=0.5)
    raised = kit.stopped(Unavailable, single(kit, kit.effect("email")))
    [logged] = [message for message in caplog.messages if idle_url in message]
    for said in (logged, str(raised)):
        assert re.search(f"{idle_url} is not answering.*Check that it is running.*AGENTPAUSE_URL", said)


def test_the_address_of_a_page_is_not_the_portals(make_kit, portal):
    kit = make_kit(url=f"{portal.url}/admin/")
    refused = kit.stopped(Refused, single(kit, kit.effect("email")))
    assert (refused.code, "Set AGENTPAUSE_URL" in str(refused)) == ("not_a_portal", True)


def test_a_wrong_token_stops_a_task_and_a_worker(make_kit):
    kit = make_kit(Caller(None, "nobody", "not-a-token"))
    assert "Set AGENTPAUSE_TOKEN" in str(kit.stopped(Refused, single(kit, kit.effect("email"))))
    with pytest.raises(Refused, match="mistyped"):
        kit.do(lambda: got((kit.agent.awork if kit.is_async else kit.agent.work)()))


def test_a_token_revoked_in_mid_run_leaves_the_run_for_a_new_one(make_kit, portal, live_team, ledger):
    token = portal.command("token", "create", "--agent", live_team.agent.name).strip()

    def task_of(kit):
        email = kit.effect("email")

        @kit.task
        async def notify(run):
            if kit.caller.token == token:
                portal.command("token", "revoke", token)
            await got(email())

        return notify

    old, new = make_kit(Caller(None, "old", token)), make_kit()
    assert ("revoked" in str(old.stopped(Refused, task_of(old))), ledger) == (True, [])
    new.start(task_of(new))
    assert (new.run().status, ledger) == ("completed", [("email",)])


def test_a_persons_token_neither_starts_nor_resumes_a_run(kit, make_kit, owner, ledger):
    held = kit.stopped(PendingApproval, single(kit, kit.refund(), order="a", amount=180))
    owner.decide(held.approval, "approve")
    mistaken = make_kit(owner)
    task = single(mistaken, mistaken.refund(), order="a", amount=180)
    for attempt in (partial(mistaken.start, task), partial(mistaken.resume, held)):
        with pytest.raises(Refused, match=r"a person's.*token create --agent"):
            attempt()
    assert ledger == []
    assert kit.resume(held) == {"paid": 180}


def test_a_tool_that_is_not_permitted_fails_its_run_and_both_say_how_to_go_on(kit, live_team):
    live_team.configure(tools=["refund"])
    task = single(kit, kit.effect("wire"))
    assert re.search(r"not permitted.*\n.*change the agent's tools", str(kit.stopped(Denied, task)))
    live_team.configure(tools=["wire"])
    assert "start one with a new key" in str(kit.stopped(RunFailed, task))
    assert kit.start(task, key="new") == {}


def test_a_pending_approval_links_to_its_page(kit, portal):
    held = kit.stopped(PendingApproval, single(kit, kit.refund(), order="a", amount=180))
    assert f"{portal.url}/admin/approvals/{held.approval}/\n" in str(held)
    assert "again with the same key" in str(held)


def test_what_is_not_json_is_pointed_at(kit, ledger):
    task = single(kit, kit.effect("bill"), lines=[{"price": Decimal(5)}])
    assert "['lines'][0]['price'] has the type Decimal. Use dicts" in str(kit.stopped(NotJson, task))
    assert ledger == []

    today = kit.tool(lambda: {"day": date(2030, 1, 1)}, name="today")

    async def main():
        async with kit.block("result"):
            await got(today())

    with pytest.raises(ResultNotStored, match=r"will not run again.*\['day'\] has the type date"):
        kit.do(main)


def test_a_call_made_twice_or_with_the_wrong_arguments_is_not_made(kit, ledger):
    refund = kit.refund()

    async def main():
        async with kit.block():
            await got(refund("a", 1))
            with pytest.raises(UsageError, match=r"twice.*tool\.options\(key="):
                await got(refund("a", 1))
            with pytest.raises(TypeError, match=r"refund\(order, amount\): missing .*'amount'"):
                await got(refund("b"))

    kit.do(main)
    assert ledger == [("refund", 1)]


def test_a_reused_key_says_how_to_go_on_with_the_old_work_or_the_new(kit):
    refund, amounts = kit.refund(), [190, 180]

    @kit.task
    async def support(run, order):
        await got(refund(order, amounts.pop()))

    kit.stopped(PendingApproval, support, "a")
    assert "Use a new key for new work" in str(kit.stopped(UsageError, support, "b"))
    with pytest.raises(ReplayDiverged, match=r"tool\.options\(key=.*\n.*have its owner resume it"):
        kit.start(support, "a")


def test_a_resume_needs_the_task_and_the_runs_id(kit, make_kit):
    held = kit.stopped(PendingApproval, single(kit, kit.refund(), order="a", amount=180), key="ticket-4711")
    with pytest.raises(UsageError, match=r"no task named 'single'\. Import"):
        make_kit().resume(held)
    with pytest.raises(Refused, match="by its id, not its key"):
        kit.resume("ticket-4711")


def test_async_ways_in_a_sync_run_and_other_slips(agent):
    @agent.tool
    async def look():
        return 1

    @agent.tool
    def email(text):
        return text

    @agent.task
    def support(run):
        with closing(look()) as unawaited:
            with pytest.raises(NotJson, match=r"\['text'\] has the type coroutine\. Await it"):
                email(unawaited)
            with pytest.raises(UsageError, match="In a sync run"):
                run.gather(unawaited)
        with pytest.raises(UsageError, match="calls the function itself"):
            run.memo("reply", "already computed")
        with pytest.raises(UsageError, match="return the result"):
            run.set_result(1)
        return email("sent")

    assert support() == "sent"


def test_a_sync_tool_in_an_async_fan_out_goes_in_a_thread(agent):
    @agent.tool
    def email(text):
        return text

    @agent.task
    async def support(run):
        with pytest.raises(UsageError, match=r"asyncio\.to_thread"):
            await run.gather(lambda: email("a"))
        return await run.gather(asyncio.to_thread(email, "a"))

    assert asyncio.run(support()) == ["a"]
