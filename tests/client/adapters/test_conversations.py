"""What the adapters' core does beyond the contract that each of them passes."""

import asyncio
import json
from contextlib import suppress

import pytest

from agentpause_client import (
    Agent,
    Busy,
    Dormant,
    OutcomeUnknown,
    Paused,
    PendingApproval,
    Refused,
    UsageError,
    current_step,
)
from agentpause_client.adapters.core import Call, Governor
from agentpause_client.drivers import ASYNCIO, BLOCKING, run_blocking
from tests.client.kit import in_background, pending
from tests.support.api import Run
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database
KEYED = {"key": "{order}:refund", "fails_on": ConnectionRefusedError}


class Chat:
    def __init__(self, url, team, ledger):
        self.client = Agent(url, team.agent.token, patience=0, digest_key="key")
        self.team, self.owner, self.ledger = team, team.owner, ledger
        self.raises = []
        self.use()

    def use(self, tool=None, *, endless=False, **options):
        self.governor = Governor({"client": self.client, "tools": {"refund": tool or {}}, **options}, endless=endless)

    def call(self, call_id, amount, *, tool=None, driver=BLOCKING, args=None, **more):
        args = args or {"order": "A", "amount": amount}
        call = Call(**{"conversation": "chat", "id": call_id, "tool": "refund", "args": args, **more})
        work = self.governor.perform(driver, call, tool or self._refund)
        return run_blocking(work) if driver is BLOCKING else work

    def stopped(self, kind, *args, **more):
        with pytest.raises(kind) as caught:
            self.call(*args, **more)
        return caught.value

    def runs(self):
        return [Run(self.team.agent, run["id"]) for run in reversed(self.team.agent.get("/runs")["results"])]

    def control(self, verb, **more):
        return self.owner.control(self.runs()[-1], verb, **more)

    def fall_idle(self):
        self.runs()[-1].post("finish", outcome="completed")

    async def _refund(self, args):
        if self.raises:
            raise self.raises.pop()
        self.ledger.append(args["amount"])
        return f"Paid {args['amount']}"


@pytest.fixture
def chat(portal, live_team, ledger):
    chat = Chat(portal.url, live_team, ledger)
    yield chat
    chat.client.close()


def test_the_portal_closes_an_idle_conversation_and_it_carries_on_in_a_new_run(chat, ledger):
    chat.use(idle_seconds=2, intent="Support")
    chat.call("c1", 10)
    eventually(lambda: chat.runs()[0].status == "completed")
    assert (chat.call("c1", 10).result, chat.call("c2", 20).result, ledger) == ("Paid 10", "Paid 20", [10, 20])
    shown = [(run.read()["key"], run.read()["intent"]) for run in chat.runs()[:2]]
    assert shown == [("conversation:chat", "Support"), ("conversation-2:chat", "Support")]


def test_closed_runs_answer_for_calls_that_failed_were_denied_or_are_in_doubt(chat, ledger):
    chat.use({"fails_on": ConnectionRefusedError})
    chat.raises = [TimeoutError(), ConnectionRefusedError("Closed")]
    chat.call("failed", 10)
    doubt = chat.stopped(OutcomeUnknown, "unknown", 20)
    chat.owner.decide(chat.stopped(PendingApproval, "denied", 180).approval, "deny")
    chat.fall_idle()
    chat.call("new", 30)
    chat.fall_idle()
    assert ("Closed" in chat.call("failed", 10).text, "denied" in chat.call("denied", 180).text) == (True, True)
    assert (chat.stopped(OutcomeUnknown, "unknown", 20).run, ledger) == (doubt.run, [30])

    first = chat.runs()[0]
    chat.owner.control(first, "settle", key="unknown", attempt=first.steps()["unknown"]["attempt"], outcome="not_run")
    assert (chat.call("unknown", 20).ran, chat.call("unknown", 20).ran, ledger) == (True, True, [30, 20])


def test_an_approval_that_its_run_did_not_use_is_asked_again(chat, ledger):
    chat.owner.decide(chat.stopped(PendingApproval, "c1", 180).approval, "approve")
    chat.fall_idle()
    assert (chat.stopped(PendingApproval, "c1", 180).run, ledger) == (chat.runs()[1].id, [])


def test_an_edit_overtakes_the_calls_held_by_a_pause_and_those_of_the_same_reply(chat, ledger):
    chat.call("c0", 5)
    chat.control("pause")
    chat.stopped(Paused, "held", 10)
    chat.control("edit", plan=["Apologise"], context={"tier": "gold"})
    chat.stopped(Paused, "first", 20, turn="reply")
    chat.control("resume")
    told = [chat.call("first", 20, turn="reply"), chat.call("held", 10), chat.call("second", 30, turn="reply")]
    assert all("Apologise" in answer.text and "gold" in answer.text and not answer.ran for answer in told)
    assert (chat.call("later", 40, turn="next").ran, ledger) == (True, [5, 40])


def test_an_edit_that_no_call_met_before_the_run_closed_still_reaches_the_model_once(chat, ledger):
    chat.stopped(PendingApproval, "c1", 180)
    chat.control("edit", instruction="Refund at most $50")
    chat.fall_idle()
    assert ("at most $50" in chat.call("c2", 90).text, "at most $50" in chat.call("c1", 180).text) == (True, True)
    assert (chat.call("c3", 50).ran, ledger) == (True, [50])


def test_a_call_that_waits_hears_of_an_edit(chat):
    chat.use(wait=True)
    answer = in_background(chat.call, "c1", 180)
    pending(chat.owner)
    chat.control("edit", instruction="Ask for a photo")
    assert "Ask for a photo" in answer.result(30).text


def test_after_an_edit_a_business_key_takes_new_arguments_and_stays_spent_in_later_runs(chat, ledger):
    chat.use(KEYED)
    chat.stopped(PendingApproval, "c1", 180)
    chat.control("edit", instruction="Refund at most $50")
    assert (chat.call("c1", 180).ran, chat.call("c2", 50).ran) == (False, True)
    chat.fall_idle()
    assert (chat.call("c2", 50).result, chat.call("c3", 60).ran, ledger) == ("Paid 50", False, [50])


def test_after_an_edit_a_once_key_goes_to_a_person_with_its_first_arguments(chat, ledger):
    chat.use({**KEYED, "once": "agent"})
    chat.stopped(PendingApproval, "c1", 180)
    chat.control("edit", instruction="Refund at most $50")
    chat.call("c1", 180)
    held = chat.stopped(PendingApproval, "c2", 50)
    assert '"amount": 50' in chat.runs()[0].read()["next"]
    chat.owner.decide(held.approval, "steer", args={"order": "A", "amount": 50})
    assert (chat.call("c2", 50).text, ledger) == ("Paid 50", [50])


def test_a_failed_business_key_is_retried_by_a_new_call_and_never_by_a_replay(chat, ledger):
    chat.use(KEYED)
    chat.raises = [ConnectionRefusedError()]
    assert (chat.call("c1", 10).ran, chat.call("c1", 10).ran, ledger) == (False, False, [])
    assert (chat.call("c2", 10).ran, ledger) == (True, [10])


def test_a_failure_in_a_closed_run_does_not_answer_for_its_retry(chat, ledger):
    chat.use(KEYED)
    chat.raises = [ConnectionRefusedError()]
    chat.owner.decide(chat.stopped(PendingApproval, "c1", 180).approval, "approve")
    assert not chat.call("c1", 180).ran
    chat.fall_idle()
    assert not chat.call("c1", 180).ran
    chat.owner.decide(chat.stopped(PendingApproval, "c2", 180).approval, "approve")
    assert ([chat.call("c2", 180).result for _ in range(2)], ledger) == (["Paid 180"] * 2, [180])


def test_a_retry_after_an_edit_never_runs_with_the_arguments_from_before_it(chat, ledger):
    chat.use(KEYED)
    chat.raises = [ConnectionRefusedError()]
    chat.call("c1", 80)
    chat.control("pause")
    chat.stopped(Paused, "c2", 5, args={"order": "B", "amount": 5})
    chat.control("edit", instruction="Refund at most $50")
    chat.control("resume")
    assert "at most $50" in chat.call("c3", 80).text
    assert (chat.call("c4", 50).ran, ledger) == (False, [])


def test_a_model_that_follows_an_instruction_under_the_same_business_key_goes_to_a_person(chat, ledger):
    chat.use({**KEYED, "once": "agent"})
    chat.owner.decide(chat.stopped(PendingApproval, "c1", 180).approval, "steer", instruction="Offer $50")
    chat.owner.decide(chat.stopped(PendingApproval, "c2", 50).approval, "approve")
    assert [chat.call(*call).ran for call in [("c2", 50), ("c3", 60), ("c4", 180)]] == [True, False, False]
    assert ledger == [50]


def test_a_sleeping_run_and_a_key_that_another_conversation_holds_stop_the_call(chat, ledger):
    chat.use({**KEYED, "once": "agent"})
    chat.stopped(PendingApproval, "c1", 180)
    chat.stopped(Busy, "c1", 180, conversation="other")
    chat.runs()[-1].sleep(chat.owner.name)
    chat.stopped(Dormant, "c2", 5, conversation="other", args={"order": "B", "amount": 5})
    assert ledger == []


def test_a_wait_ends_in_the_hold_when_time_is_up_and_retries_a_safe_call_in_doubt(chat):
    chat.use({"retry_safe": True}, wait=0.3)
    chat.stopped(PendingApproval, "c1", 180)
    chat.use({"retry_safe": True}, wait=True)
    chat.raises = [TimeoutError()]
    assert chat.call("c2", 10).result == "Paid 10"


def test_a_secret_reaches_the_tool_and_never_the_portal(chat):
    async def pay(args):
        return [args["card"] == "4242-secret", current_step().key]

    chat.use({"secret": "card"})
    said = "Use 4242-secret"
    answer = chat.call("c1", 0, args={"amount": 1, "card": "4242-secret"}, tool=pay, intent=said, reason=said)
    assert answer.result == [True, "c1"]
    assert "4242-secret" not in json.dumps(chat.runs()[0].journal())


def test_arguments_that_make_no_key_or_are_not_json_are_refused_to_the_model(chat, ledger):
    chat.use(KEYED)
    calls = [chat.call("c1", 1, args={"amount": 1}), chat.call("c2", float("nan"))]
    assert (["did not run" in answer.text for answer in calls], ledger, chat.runs()) == ([True, True], [], [])


def test_a_result_that_cannot_be_stored_is_given_once_and_not_made_again(chat, ledger):
    async def odd(args):
        ledger.append(1)
        return {1, 2}

    first, again = chat.call("c1", 1, tool=odd), chat.call("c1", 1, tool=odd)
    assert (first.result, again.ran, "could not be kept" in again.text, ledger) == ({1, 2}, True, True, [1])


def test_a_hold_lets_the_calls_beside_it_finish_before_a_framework_can_cancel_them(chat, ledger):
    async def slow(args):
        await asyncio.to_thread(pending, chat.owner)
        await asyncio.sleep(0.5)
        ledger.append(args["amount"])

    async def reply():
        with suppress(PendingApproval):
            calls = [("c1", 10), ("c2", 180)]
            await asyncio.gather(*(chat.call(*call, tool=slow, driver=ASYNCIO, turn="reply") for call in calls))

    asyncio.run(reply())
    assert (ledger, chat.runs()[0].steps()["c1"]["state"]) == ([10], "done")


def test_a_conversation_inside_a_run_is_its_child_and_ends_with_it_once_nothing_waits(chat, ledger):
    async def delegate(args):
        return chat.call("inner", 5, conversation="helper").result

    def enter():
        with chat.client.run("ticket"), suppress(PendingApproval):
            chat.call("c1", 1, tool=delegate)
            chat.call("c2", 180)

    with pytest.raises(Busy):
        enter()
    chat.owner.decide(pending(chat.owner)[0]["token"], "approve")
    with pytest.raises(Busy), chat.client.run("ticket"):
        pass
    enter()
    ticket, outer, inner = (run.read() for run in chat.runs())
    assert (outer["parent"], inner["parent"], ledger) == (ticket["id"], outer["id"], [5, 180])
    assert {run["status"] for run in (ticket, outer, inner)} == {"completed"}


def test_a_conversation_cannot_escape_its_parent_through_a_memo(chat, ledger):
    with pytest.raises(UsageError, match="inside a memo"), chat.client.run("ticket") as run:
        run.memo("reply", chat.call, "c1", 10)
    assert ledger == []


@pytest.mark.parametrize(("endless", "ending"), [(False, "idle"), (True, "idle"), (True, "abort")])
def test_only_an_endless_conversation_outlives_its_erased_run_and_never_an_abort(chat, ledger, endless, ending):
    chat.call("call-1", 10)
    chat.fall_idle() if ending == "idle" else chat.control("abort")
    chat.team.portal.command("audit", "erase", chat.runs()[0].id)
    chat.use(endless=endless)
    if (endless, ending) == (True, "idle"):
        assert (chat.call("call-2", 20).ran, ledger) == (True, [10, 20])
    else:
        assert (chat.stopped(Refused, "call-1", 10).code, ledger) == ("run_erased", [10])


def test_a_once_key_of_an_erased_run_is_not_paid_again(chat, ledger):
    chat.use({"key": "{order}:refund", "once": "agent"})
    chat.call("call-1", 10)
    chat.fall_idle()
    chat.team.portal.command("audit", "erase", chat.runs()[0].id)
    answer = chat.call("call-1", 10, conversation="another")
    assert ("result could not be kept" in answer.text, ledger) == (True, [10])
