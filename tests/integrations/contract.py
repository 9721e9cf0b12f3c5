"""What every adapter must do. Subclass `Contract`, and set `converse = staticmethod(...)`: see shop.py."""

import json
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest

from agentpause_client import Aborted
from tests.client.kit import in_background, pending
from tests.client.proxy import Proxy
from tests.integrations.shop import REQUEST, Job, Turn
from tests.support.api import Run, fresh
from tests.support.portal import ROOT, eventually

LARGE, SMALL = {"order": "ORD-3300", "amount": 180}, {"order": "ORD-1", "amount": 20}


class Desk:
    """One agent's conversations, and its owner."""

    def __init__(self, converse, url, team, directory):
        self.converse = converse
        self.url = url
        self.team = team
        self.owner = team.owner
        self.ledger = directory / "ledger.jsonl"
        self.conversation = fresh()
        self.adapter = {}
        self.tool = {}

    def job(self, calls=None, after=None, **more):
        given = {"url": self.url, "conversation": self.conversation, "adapter": self.adapter, "tool": self.tool, **more}
        saved = after and json.loads(json.dumps(after.saved))
        return Job(token=self.team.agent.token, ledger=str(self.ledger), calls=calls or {}, saved=saved, **given)

    def say(self, calls, after=None, **more):
        return self.converse(self.job(calls, after, **more))

    def resume(self, turn, **more):
        return self.converse(self.job(after=turn, **more))

    def elsewhere(self, jobs):
        """In one other process."""
        turns = self.ledger.with_name("turns.json")
        command = [sys.executable, "-m", "tests.integrations.shop", self.converse.__module__, turns]
        subprocess.run(command, input=json.dumps(list(map(asdict, jobs))), text=True, cwd=ROOT, check=True)
        return [Turn(**turn) for turn in json.loads(turns.read_text())]

    def decide(self, decision, order="ORD-3300", **more):
        [approval] = [approval for approval in self.pending() if approval["args"]["order"] == order]
        self.owner.decide(approval["token"], decision, **more)

    def pending(self):
        return self.owner.get("/approvals", status="pending")["results"]

    def runs(self):
        """Oldest first."""
        return [Run(self.team.agent, run["id"]) for run in reversed(self.team.agent.get("/runs")["results"])]

    def control(self, verb, **more):
        return self.owner.control(self.runs()[-1], verb, **more)

    def fall_idle(self):
        """What the portal does after `idle_seconds`."""
        self.runs()[-1].post("finish", outcome="completed")

    @property
    def paid(self):
        lines = Path(self.ledger).read_text().splitlines() if self.ledger.exists() else []
        return sorted(json.loads(line)[1] for line in lines)


@pytest.mark.one_database
class Contract:
    tells_replies_apart = True

    @pytest.fixture
    def desk(self, portal, live_team, tmp_path):
        return Desk(self.converse, portal.url, live_team, tmp_path)

    def test_the_refund_pauses_in_one_process_and_resumes_in_another_and_a_replay_pays_nothing_more(self, desk):
        orders = {order: fresh() for order in "ABC"}
        jobs = [desk.job({"c1": {"order": order, "amount": 180}}, conversation=name) for order, name in orders.items()]
        held = dict(zip(orders, desk.elsewhere(jobs), strict=True))
        assert ([turn.paused for turn in held.values()], desk.paid) == ([True] * 3, [])

        desk.decide("approve", "A")
        desk.decide("deny", "B", reason="Outside the warranty")
        desk.decide("steer", "C", args={"order": "C", "amount": 90}, instruction="Apologise")
        for _ in ("resume", "replay"):
            turns = [desk.resume(held[order], conversation=name) for order, name in orders.items()]
            approved, denied, steered = (turn.heard["c1"] for turn in turns)
            assert (desk.paid, any(turn.paused for turn in turns)) == ([90, 180], False)
            assert "Paid $180 for A" in approved
            assert all(words in denied for words in ("Outside the warranty", "Do not call it again"))
            assert all(words in steered for words in ("Paid $90 for C", "Apologise", "Do not call it again"))

    def test_an_allowed_call_runs_at_once_in_a_run_that_shows_what_the_user_asked(self, desk):
        turn = desk.say({"c1": SMALL})
        [run] = desk.runs()
        [step] = run.steps().values()
        assert (turn.paused, desk.paid, run.read()["intent"]) == (False, [20], REQUEST)
        assert (step["state"], step["args"]) == ("done", SMALL)
        assert "Paid $20" in turn.heard["c1"]
        assert "Paid $20" in json.dumps(step["result"])

    def test_while_it_is_observed_a_held_call_runs_also_in_an_outage_and_a_pause_still_stops_it(self, desk):
        desk.team.configure(mode="observe")
        with closing(Proxy(desk.url)) as proxy:
            turn = desk.say({"c1": LARGE}, url=proxy.url)
            [step] = desk.runs()[0].steps().values()
            assert (turn.paused, desk.paid, step["state"], step["would"]) == (False, [180], "done", "ask")
            assert "agentpause" not in turn.heard["c1"]
            proxy.down = True
            turn = desk.say({"c2": SMALL}, turn, url=proxy.url)
            assert (turn.paused, desk.paid, proxy.turned_away) == (False, [20, 180], 1)
            proxy.down = False
            desk.control("pause")
            turn = desk.say({"c3": SMALL}, turn, url=proxy.url)
            proxy.down = True
            assert (turn.paused, desk.resume(turn, url=proxy.url).paused, desk.paid) == (True, True, [20, 180])
        desk.control("resume")
        assert (desk.resume(turn).paused, desk.paid) == (False, [20, 20, 180])
        desk.team.configure(mode="enforce")
        assert desk.say({"c4": LARGE}, conversation=fresh()).paused

    def test_a_resume_before_the_decision_pauses_again(self, desk):
        turn = desk.resume(desk.resume(desk.say({"c1": LARGE})))
        assert (turn.paused, desk.paid, len(desk.pending())) == (True, [], 1)
        desk.decide("approve")
        assert (desk.resume(turn).paused, desk.paid) == (False, [180])

    def test_parallel_calls_get_their_own_answers(self, desk):
        amounts = {"A": 110, "B": 120, "C": 130, "D": 20}
        turn = desk.say({order: {"order": order, "amount": amount} for order, amount in amounts.items()})
        assert (turn.paused, desk.paid) == (True, [20])
        desk.decide("approve", "A")
        turn = desk.resume(turn)
        assert (turn.paused, desk.paid) == (True, [20, 110])
        desk.decide("deny", "B")
        desk.decide("steer", "C", args={"order": "C", "amount": 65})
        turn = desk.resume(turn)
        assert (turn.paused, desk.paid) == (False, [20, 65, 110])
        expected = {"A": "Paid $110 for A", "B": "denied", "C": "Paid $65 for C", "D": "Paid $20 for D"}
        assert all(words in turn.heard[call] for call, words in expected.items()), turn.heard

    def test_with_the_portal_down_nothing_runs_and_nothing_is_lost(self, desk):
        outage = Proxy(desk.url)
        outage.down = True
        try:
            allowed = desk.say({"c1": SMALL}, url=outage.url)
            assert (allowed.paused, desk.paid) == (True, [])
            held = desk.say({"c2": LARGE}, desk.resume(allowed))
            desk.decide("approve")
            approved = desk.resume(held, url=outage.url)
            assert (approved.paused, desk.paid) == (True, [20])
        finally:
            outage.close()
        assert (desk.resume(approved).paused, desk.paid) == (False, [20, 180])

    def test_a_pause_stops_even_an_approved_call_until_the_run_is_resumed(self, desk):
        turn = desk.say({"c1": LARGE})
        desk.decide("approve")
        desk.control("pause")
        turn = desk.resume(turn)
        assert (turn.paused, desk.paid, desk.runs()[0].status) == (True, [], "paused")
        desk.control("resume")
        assert (desk.resume(turn).paused, desk.paid) == (False, [180])

    def test_an_abort_stops_the_conversation_for_good(self, desk):
        turn = desk.say({"c1": LARGE})
        desk.decide("approve")
        desk.control("abort")
        with pytest.raises(Aborted):
            desk.resume(turn)
        with pytest.raises(Aborted):
            desk.say({"c2": SMALL})
        assert (desk.paid, len(desk.runs())) == ([], 1)

    def test_an_instruction_in_place_of_the_call_reaches_the_model(self, desk):
        turn = desk.say({"c1": LARGE})
        desk.decide("steer", instruction="Offer a voucher")
        assert ("Offer a voucher" in desk.resume(turn).heard["c1"], desk.paid) == (True, [])

    def test_an_edit_reaches_the_model_and_the_calls_that_it_overtook_never_run(self, desk):
        held = desk.say({"c1": LARGE, "c2": {"order": "ORD-2", "amount": 150}})
        desk.control("edit", instruction="Refund at most $50")
        for _ in ("resume", "replay"):
            turn = desk.resume(held)
            assert all("Refund at most $50" in turn.heard[call] for call in ("c1", "c2"))
            assert (desk.paid, desk.pending(), desk.runs()[0].read()["edits"]) == ([], [], [])
        assert (desk.say({"c3": SMALL}, turn).paused, desk.paid) == (False, [20])

    def test_a_business_key_stops_the_model_from_paying_again_under_a_new_id(self, desk):
        desk.tool = {"key": "{order}:refund", "once": "agent"}
        again = desk.say({"c2": SMALL}, desk.say({"c1": SMALL}))
        elsewhere = desk.say({"c3": {**SMALL, "amount": 30}}, conversation=fresh())
        assert desk.paid == [20]
        assert all(words in again.heard["c2"] for words in ("Paid $20", "already done"))
        assert "happens only once" in elsewhere.heard["c3"]

    def test_policy_sees_an_argument_as_the_framework_would_read_it(self, desk):
        held = desk.say({"c1": {**SMALL, "amount": "20"}, "c2": {**LARGE, "amount": "180"}})
        assert (held.paused, desk.paid, [approval["args"] for approval in desk.pending()]) == (True, [20], [LARGE])

    def test_a_denied_call_that_is_made_again_is_not_put_to_the_person_again_until_the_user_speaks(self, desk):
        held = desk.say({"c1": LARGE})
        desk.decide("deny", reason="Outside the warranty")
        turn = desk.resume(held, again={"c2": LARGE})
        assert (turn.paused, "Outside the warranty" in turn.heard["c2"], desk.pending()) == (False, True, [])
        assert (desk.say({"c3": LARGE}, turn).paused, len(desk.pending())) == (True, 1)

    def test_arguments_that_do_not_fit_never_run_whether_the_models_or_a_persons(self, desk):
        held = desk.say({"c1": {**SMALL, "amount": "twenty"}, "c2": LARGE})
        desk.decide("steer", args={**LARGE, "order": 3300})
        heard = desk.resume(held).heard
        assert ("amount" in heard["c1"], "does not take" in heard["c2"]) == (True, True)
        assert (desk.paid, list(desk.runs()[0].steps())) == ([], ["c2"])

    def test_of_two_held_calls_with_one_business_key_only_one_hears_that_it_ran(self, desk):
        desk.tool = {"key": "{order}:refund"}
        turn = desk.say({"c1": LARGE, "c2": LARGE})
        desk.decide("approve")
        turn = desk.resume(turn)
        heard = (desk.resume(turn) if turn.paused else turn).heard  # one may have found the other under way
        assert (sorted("did not run again" in text for text in heard.values()), desk.paid) == ([False, True], [180])

    def test_an_id_that_a_later_reply_uses_again_is_another_call(self, desk):
        turn = desk.say({"call_0": SMALL}, desk.say({"call_0": SMALL}))
        small = [20, 20] if self.tells_replies_apart else [20]
        assert (desk.paid, "earlier call's" in turn.heard["call_0"]) == (small, not self.tells_replies_apart)
        held = desk.say({"call_0": LARGE}, turn)
        desk.decide("approve")
        for _ in ("resume", "replay"):
            assert ("Paid $180" in desk.resume(held).heard["call_0"], desk.paid) == (True, [*small, 180])

    def test_a_failure_is_told_to_the_model(self, desk):
        turn = desk.say({"c1": {**SMALL, "order": "REFUSED"}})
        assert "The bank is closed" in turn.heard["c1"]
        assert [step["state"] for step in desk.runs()[0].steps().values()] == ["failed"]

    def test_a_call_that_may_have_had_its_effect_goes_to_the_owner_and_is_not_repeated(self, desk):
        held = desk.say({"c1": {**LARGE, "order": "TIMEOUT"}})
        desk.decide("approve", "TIMEOUT")
        desk.resume(held)
        assert (desk.resume(held).paused, desk.paid) == (True, [180])
        [step] = desk.runs()[0].steps().values()
        desk.control("settle", key=step["key"], attempt=step["attempt"], outcome="done", result="Paid after all")
        assert ("Paid after all" in desk.resume(held).heard["c1"], desk.paid) == (True, [180])

    def test_a_slow_tool_keeps_its_lease(self, desk):
        desk.tool = {"lease_seconds": 2}
        desk.say({"c1": {**SMALL, "order": "SLOW"}})
        [run] = desk.runs()
        assert (desk.paid, run.escalations(), run.escalations("resolved")) == ([20], [], [])

    def test_a_conversation_outlives_a_run_closed_for_idleness_and_old_calls_do_not_run_again(self, desk):
        held = desk.say({"c1": LARGE})
        desk.decide("approve")
        turn = desk.resume(held)
        desk.fall_idle()
        assert (desk.say({"c2": SMALL}, turn).paused, desk.paid) == (False, [20, 180])
        assert ("Paid $180" in desk.resume(held).heard["c1"], desk.paid) == (True, [20, 180])
        assert [run.status for run in desk.runs()] == ["completed", "running"]

    def test_with_wait_one_process_carries_on_once_a_person_decides(self, desk):
        desk.adapter = {"wait": True}
        turn = in_background(desk.converse, desk.job({"c1": LARGE}))
        pending(desk.owner)
        desk.decide("approve")
        assert (turn.result(60).paused, desk.paid) == (False, [180])

    def test_a_pause_of_the_parent_run_reaches_the_conversation(self, desk):
        parent = desk.team.agent.open()
        desk.adapter = {"parent": parent.id}
        desk.owner.control(parent, "pause")
        assert (desk.say({"c1": SMALL}).paused, desk.paid) == (True, [])
        assert eventually(lambda: desk.runs()[-1].read()["parent"]) == parent.id
