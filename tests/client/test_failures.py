"""Tools that raise, answers that get lost, and a portal that is away."""

import asyncio
import json
import re
from urllib.parse import quote, urlencode

import pytest

from agentpause_client import (
    Agent,
    OutcomeUnknown,
    Paused,
    PendingApproval,
    RunFailed,
    StepFailed,
    Unavailable,
    UsageError,
    current_step,
)
from tests.client.kit import got, in_background, pending, single
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database


def test_an_exception_is_unknown_until_a_person_settles_it(kit, owner, ledger):
    @kit.tool(key="wire")
    def wire():
        ledger.append("wire")
        raise TimeoutError

    task = single(kit, wire)
    assert isinstance(kit.stopped(OutcomeUnknown, task).__cause__, TimeoutError)
    kit.stopped(OutcomeUnknown, task)
    attempt = kit.run().steps()["wire"]["attempt"]
    owner.post(f"/runs/{kit.run().id}/settle", key="wire", attempt=attempt, outcome="done", result=7, reason="Seen")
    assert (kit.start(task), ledger) == (7, ["wire"])


@pytest.mark.parametrize("fails", [False, True])
def test_a_result_that_the_portal_has_first_is_the_one_returned(kit, owner, fails):
    @kit.tool(key="wire", fails_on=LookupError)
    def wire():
        run, attempt = kit.run(), current_step().attempt
        run.post("results", key="wire", attempt=attempt, outcome="unknown")
        owner.control(run, "settle", key="wire", attempt=attempt, outcome="done", result="the person's")
        return {}["missing"] if fails else "the tool's"

    assert kit.start(single(kit, wire)) == "the person's"


def test_a_retry_safe_tool_is_tried_again_under_the_same_idempotency_key(kit, ledger):
    @kit.tool(retry_safe=True)
    def wire():
        ledger.append(current_step().idempotency_key)
        if len(ledger) == 1:
            raise TimeoutError
        return "sent"

    assert kit.start(single(kit, wire), wait=True) == "sent"
    assert ledger == [ledger[0]] * 2


def test_a_listed_exception_fails_the_step_alike_on_replay_and_can_be_retried(kit, owner, ledger):
    @kit.tool(fails_on=LookupError)
    def charge():
        ledger.append("try")
        if len(ledger) == 1:
            raise KeyError("card")
        return "charged"

    errors = []

    @kit.task
    async def pay(run):
        try:
            return await got(charge())
        except StepFailed as failed:
            errors.append(failed.error)
            await got(run.ask("Try again?"))
            return await got(charge.options(retry=failed)())

    owner.decide(kit.stopped(PendingApproval, pay).approval, "answer", answer="Yes")
    assert (kit.start(pay), ledger) == ("charged", ["try", "try"])
    assert errors == [{"type": "KeyError", "message": "'card'"}] * 2


def test_a_steer_that_does_not_fit_the_tool_runs_nothing(kit, owner, ledger):
    task = single(kit, kit.refund(), order="a", amount=180)
    owner.decide(kit.stopped(PendingApproval, task).approval, "steer", args={"order": "a", "amount": 5, "tip": 1})
    assert (kit.stopped(StepFailed, task).error["type"], ledger) == ("TypeError", [])


def test_a_secret_that_a_tool_echoes_is_not_stored_and_is_there_on_replay(make_kit, owner, ledger):
    def log_in(password, pin):
        ledger.append(pin)
        return {"sent": f"/login?p={quote(password)}", password: [password, pin]}

    kit = make_kit(digest_key="a long random string")
    tool, refund, seen = kit.tool(log_in, secret=["password", "pin"]), kit.refund(), []

    @kit.task
    async def work(run):
        seen.append(await got(tool("hunter2 &", 918273)))
        await got(refund("A", 180))

    owner.decide(kit.stopped(PendingApproval, work).approval, "approve")
    kit.start(work)
    assert (seen, ledger.count(918273)) == (
        [{"sent": "/login?p=hunter2%20%26", "hunter2 &": ["hunter2 &", 918273]}] * 2,
        1,
    )
    assert not re.search(r"hunter2|\b918273\b", json.dumps(kit.run().steps()))


def test_an_agent_over_its_quota_is_told_which_and_its_run_stays_open(kit, live_team):
    live_team.configure(quotas={"megabytes_a_day": 1})
    task = single(kit, kit.effect("email"), body="x" * 2_000_000)
    assert "1 MB today" in str(kit.stopped(Unavailable, task))
    assert kit.run().status == "running"


def test_a_secret_reaches_the_tool_and_never_the_portal(make_kit, owner, ledger):
    def login(password):
        ledger.append(password)
        raise ValueError(f"{password} is wrong")

    keyless, kit = make_kit(), make_kit(digest_key="a long random string")
    keyless.stopped(UsageError, single(keyless, keyless.tool(login, secret="password"), password="hunter2"), key="k")
    tool = kit.tool(login, key="login:{password}", secret="password", fails_on=ValueError, ask=True)
    task = single(kit, tool, password="hunter2")

    owner.decide(kit.stopped(PendingApproval, task).approval, "approve")
    kit.stopped(StepFailed, task)
    assert ledger == ["hunter2"]
    assert "hunter2" not in json.dumps([kit.run().journal(), kit.run().steps()])

    owner.decide(kit.stopped(PendingApproval, task, key="steered").approval, "steer", args={"password": "other"})
    assert ("cannot be steered" in str(kit.stopped(StepFailed, task, key="steered")), ledger) == (True, ["hunter2"])


def test_lost_answers_repeat_nothing(make_kit, proxy, ledger):
    kit = make_kit(url=proxy.url)
    routes = ["runs", "steps", "results", "finish"]
    for route in routes:
        proxy.lose_answer(route)
    assert kit.start(single(kit, kit.effect("email", key="email"), to="a")) == {"to": "a"}
    assert [proxy.count("POST", route) for route in routes] == [2] * 4
    assert (ledger, len(kit.run().steps()["email"]["attempts"])) == ([("email", "a")], 1)


def test_a_lost_grant_that_a_pause_overtakes_is_given_back(make_kit, proxy, owner, ledger):
    kit = make_kit(url=proxy.url)
    task = single(kit, kit.effect("email", key="email"))
    proxy.lose_answer("steps", lambda: owner.control(kit.run(), "pause"))
    kit.stopped(Paused, task)
    assert (kit.run().status, kit.run().steps()["email"]["state"], ledger) == ("paused", "ready", [])
    owner.control(kit.run(), "resume")
    kit.start(task)
    assert ledger == [("email",)]


def test_nothing_runs_while_the_portal_is_away_and_the_run_stays_open(make_kit, proxy, ledger):
    kit = make_kit(url=proxy.url, patience=0.2)
    task = single(kit, kit.effect("email", key="email"))
    proxy.lose_answer("steps", lambda: setattr(proxy, "down", True))
    kit.stopped(Unavailable, task)
    kit.stopped(Unavailable, task)
    assert (ledger, kit.run().status) == ([], "running")

    proxy.down = False
    eventually(lambda: kit.run().steps()["email"]["state"] == "ready")
    kit.start(task)
    assert ledger == [("email",)]


def test_a_wait_outlasts_an_outage(make_kit, proxy, owner, ledger, monkeypatch):
    monkeypatch.setattr("agentpause_client.execution.waiting.backoff", lambda *_: 0.05)
    kit = make_kit(url=proxy.url, patience=0)
    waiting = in_background(kit.start, single(kit, kit.refund(), order="a", amount=180), wait=True)
    [approval] = pending(owner)
    proxy.down = True
    owner.decide(approval["token"], "approve")
    eventually(lambda: proxy.turned_away)
    assert ledger == []
    proxy.down = False
    assert waiting.result(60) == {"paid": 180}


def test_a_report_that_meets_an_outage_is_delivered_after_it(make_kit, proxy, ledger):
    kit = make_kit(url=proxy.url, patience=0.2)

    @kit.tool(key="wire")
    def wire():
        ledger.append("wire")
        proxy.down = True
        return 7

    task = single(kit, wire)
    kit.stopped(OutcomeUnknown, task)
    proxy.down = False
    eventually(lambda: kit.run().steps()["wire"]["state"] == "done")
    assert (kit.start(task), ledger) == (7, ["wire"])


def test_a_slow_tool_keeps_renewing_a_lease_within_the_agents_limit(kit, live_team):
    live_team.configure(limits={"lease": 2})

    @kit.tool
    def slow():
        eventually(lambda: sum("renewed" in kind for kind in kit.run().types()) >= 2)
        return "kept"

    assert kit.start(single(kit, slow)) == "kept"


def test_a_replay_takes_the_branch_that_retried_a_step(kit, owner, ledger):
    @kit.tool(fails_on=KeyError)
    def charge():
        ledger.append("try")
        if len(ledger) < 3:
            raise KeyError(len(ledger))

    apologise = kit.effect("apologise", ask=True)

    @kit.task
    async def pay(run):
        failures = []
        while True:
            try:
                await got(charge.options(retry=failures[-1] if failures else None)())
                return await got(apologise(errors=[failed.error["message"] for failed in failures]))
            except StepFailed as failed:
                failures.append(failed)

    owner.decide(kit.stopped(PendingApproval, pay).approval, "approve")
    kit.start(pay)
    assert ledger == ["try", "try", "try", ("apologise", ["1", "2"])]


@pytest.mark.parametrize("falls_back", [False, True])
def test_after_a_timeout_the_run_neither_finishes_nor_tries_another_way(portal, live_team, ledger, falls_back):
    agent, limits = Agent(portal.url, live_team.agent.token), []

    @agent.tool(key="{bank}")
    async def pay(bank):
        ledger.append(bank)
        limits[0].reschedule(0)
        await asyncio.Event().wait()

    @agent.task
    async def settle_up(run):
        try:
            async with asyncio.timeout(None) as limit:
                limits.append(limit)
                await pay("first")
        except TimeoutError:
            if falls_back:
                await pay("second")

    with pytest.raises(OutcomeUnknown):
        asyncio.run(settle_up())
    [run] = live_team.agent.get("/runs")["results"]
    assert (run["status"], ledger) == ("running", ["first"])


def test_a_proxys_own_page_is_an_outage_once_the_portal_has_answered(make_kit, proxy, ledger):
    kit = make_kit(url=proxy.url)
    email = kit.effect("email")

    @kit.task
    async def notify(run):
        proxy.own_pages = 2
        await got(email(to="customer"))

    kit.start(notify)
    assert (kit.run().status, ledger, proxy.own_pages) == ("completed", [("email", "customer")], 0)


def test_a_secret_stays_out_of_an_error_though_the_tool_changed_or_encoded_it(make_kit):
    kit = make_kit(digest_key="k" * 32)

    @kit.tool(secret=["login"], fails_on=ValueError)
    def connect(login):
        password = login.pop("password")
        raise ValueError(f"{password} {urlencode({'p': password})} {json.dumps(password)}")

    failed = kit.stopped(StepFailed, single(kit, connect, login={"password": 'pä ss/"word'}))
    assert failed.error["message"] == '[secret] p=[secret] "[secret]"'


def test_entering_a_block_that_has_failed_says_so(kit):
    async def enter(error):
        async with kit.block():
            if error:
                raise error

    with pytest.raises(KeyError):
        kit.do(enter, KeyError("card"))
    with pytest.raises(RunFailed, match="card"):
        kit.do(enter, None)
