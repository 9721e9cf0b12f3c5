from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.team import REFUND


@pytest.fixture
def run(team):
    return team.agent.open(task="support", heartbeat_seconds=10)


@pytest.fixture
def contact(team):
    return team.name("outsider")


def told(run):
    return [(escalation["kind"], escalation["recipients"]) for escalation in run.escalations()]


def in_seconds(seconds):
    return (timezone.now() + timedelta(seconds=seconds)).isoformat()


def left(run):
    budget = run.agent.get(f"/runs/{run.id}/budget")
    return budget["count"]["left"], budget["seconds"]["left"]


def test_a_sleeper_says_why_and_until_when_and_gets_no_grant(team, run, contact, clock):
    asleep = run.sleep(contact)
    assert run.sleep(contact, max_seconds=5) == asleep
    run.release()
    clock(3500)

    dormancy = run.read()["dormancy"]
    assert (run.status, run.read()["liveness"], told(run)) == ("dormant", "ok", [])
    assert (dormancy["reason"], dormancy["wake_by"]) == ("Waiting for the supplier", asleep["wake_by"])
    assert (dormancy["budget"]["count"], dormancy["safety_contact"]) == ({"limit": 10, "used": 1, "left": 9}, contact)
    assert (run.ask("email")["verdict"], team.agent.claim()) == ("dormant", None)
    assert run.sleep(contact, "another", expect=409)["code"] == "already_dormant"

    clock(101)
    assert team.agent.claim()["dormancy"] is None
    assert (run.sleep(contact)["woken_by"], run.ask("email")["verdict"]) == ("timer", "go")


@pytest.mark.parametrize("field", ["key", "type", "reason", "resume_condition", "max_seconds", "safety_contact"])
def test_a_sleep_that_lacks_something_is_refused_by_name_and_costs_nothing(run, contact, field):
    body = {
        "key": "k",
        "type": "predictive",
        "reason": "r",
        "resume_condition": "c",
        "max_seconds": 5,
        "safety_contact": contact,
    }
    del body[field]
    assert [error["field"] for error in run.post("sleep", 422, **body)["errors"]] == [field]
    assert left(run) == (10, 7 * 86400)


def test_a_sleep_needs_an_active_contact_and_nothing_in_flight(team, run, contact):
    team.set_person("backup", active=False)
    for nobody in ("nobody", team.name("backup")):
        assert run.sleep(nobody, expect=422)["errors"][0]["field"] == "safety_contact"
    run.ask("email")
    assert run.sleep(contact, expect=409)["code"] == "in_flight"
    assert left(run) == (10, 7 * 86400)


class TestWaking:
    def test_a_signal_ends_one_sleep_and_brings_its_data(self, team, run, contact):
        supplier = team.caller("agent", "bot", "--scope", "signal")
        run.sleep(contact, signal="replied")
        assert supplier.post(f"/runs/{run.id}/signals", key="s0", name="something else") == {"key": "s0", "used": False}
        for _ in range(2):
            assert supplier.post(f"/runs/{run.id}/signals", key="s1", name="replied", data={"eta": 3})["used"]

        awake = run.sleep(contact)
        assert (awake["verdict"], awake["woken_by"], awake["data"]) == ("awake", "signal", {"eta": 3})
        assert run.sleep(contact, "next", signal="replied")["verdict"] == "dormant"

    def test_signals_that_come_first_are_used_in_order_and_cost_nothing(self, run, contact):
        for number in (1, 2):
            run.post("signals", key=f"s{number}", name="replied", data=number)
        assert [run.sleep(contact, key, signal="replied").get("data") for key in "ab"] == [1, 2]
        assert left(run) == (10, 7 * 86400)

    def test_a_persons_signal_needs_a_reason(self, team, run):
        team.owner.post(f"/runs/{run.id}/signals", 422, key="s", name="replied")

    def test_waking_by_hand_ends_only_the_sleep_that_it_names(self, team, run, contact):
        run.sleep(contact, "first")
        team.outsider.control(run, "wake", key="first")
        assert run.sleep(contact, "first")["woken_by"] == "person"
        run.sleep(contact, "second")
        assert team.outsider.control(run, "wake", key="first")["status"] == "dormant"
        team.outsider.control(run, "wake", 409, key="third")

    def test_a_sleeper_that_is_paused_wakes_into_the_pause(self, team, run, contact, clock):
        run.sleep(contact)
        assert team.outsider.control(run, "pause")["status"] == "paused"
        assert run.sleep(contact)["verdict"] == "paused"
        clock(3601)
        assert (run.sleep(contact)["verdict"], run.ask("email")["verdict"]) == ("awake", "paused")

    def test_an_abort_ends_the_sleep_and_returns_its_time(self, team, run, contact):
        run.sleep(contact)
        assert team.owner.control(run, "abort")["dormancy"] is None
        assert (run.sleep(contact)["verdict"], left(run)[1] > 7 * 86400 - 600) == ("ended", True)

    def test_a_dormant_run_can_be_edited(self, team, run, contact):
        run.sleep(contact)
        assert team.owner.control(run, "edit", instruction="Use the other supplier")["status"] == "dormant"
        team.owner.control(run, "wake", key="night")
        assert run.ask("email")["edits"][0]["instruction"] == "Use the other supplier"


class TestSilence:
    def test_a_sleeper_that_promised_heartbeats_and_misses_three_is_lost(self, team, run, contact, clock):
        run.sleep(contact, heartbeat_seconds=100)
        run.release()
        clock(250)
        run.post("heartbeat")
        clock(250)
        assert told(run) == []
        clock(51)
        assert (run.read()["liveness"], told(run)) == ("lost", [("lost", [contact, team.owner.name])])

    def test_one_that_comes_back_by_itself_is_not_offered_to_another_worker(self, team, run, contact, clock):
        run.release(run.sleep(contact, max_seconds=60)["seq"])
        clock(61)
        assert run.sleep(contact)["verdict"] == "awake"
        assert team.agent.claim() is None

    @pytest.mark.parametrize("also", ["released", "waiting", "nothing"])
    def test_one_that_oversleeps_raises_one_alarm(self, team, run, contact, clock, also):
        if also == "waiting":
            run.ask("refund", REFUND)
        run.sleep(contact, max_seconds=60)
        if also == "released":
            run.release()
        for seconds, liveness in [(61, "ok"), (25, "ok"), (6, "lost"), (600, "lost")]:
            clock(seconds)
            assert run.read()["liveness"] == liveness
        assert told(run) == [("lost", [contact, team.owner.name])]
        assert run.types().count("escalation.raised") == 1

    def test_a_pause_that_does_not_take_hold_is_reported_once_for_the_tree(self, team, run, clock):
        child = run.child()
        granted = child.ask("deploy")
        team.owner.control(run, "pause", grace_seconds=10)
        run.post("heartbeat")
        clock(11)
        assert (told(run), told(child)) == ([("not_stopping", [team.owner.name])], [])
        child.report("deploy", granted)
        child.post("heartbeat")
        assert told(run) == []


class TestBudget:
    def nap(self, team, run, key, **more):
        verdict = run.sleep(team.name("owner"), key, **more)["verdict"]
        if verdict == "dormant":
            team.owner.control(run, "wake", key=key)
        return verdict

    def test_a_sleep_reserves_its_time_and_an_early_wake_returns_the_rest(self, team, run, contact, clock):
        team.configure(dormancy={"max_total": "2h"})
        run.sleep(contact)
        assert left(run) == (None, 3600)
        clock(1000)
        team.owner.control(run, "wake", key="night")
        assert 6100 < left(run)[1] < 6200
        assert run.sleep(contact, "long", max_seconds=6200)["verdict"] == "escalated"

    def test_a_spent_budget_pauses_tells_once_and_never_becomes_more_sleep(self, team, run):
        team.configure(dormancy={"max_count": 1})
        assert [self.nap(team, run, key) for key in "abb"] == ["dormant", "escalated", "escalated"]
        assert (run.status, run.ask("email")["verdict"]) == ("paused", "paused")
        assert (told(run), run.types().count("escalation.raised")) == ([("budget_spent", [team.owner.name])], 1)
        assert self.nap(team, run, "c") == "paused"

        team.owner.control(run, "resume")
        assert run.sleep(team.owner.name, "b")["woken_by"] == "budget"
        assert self.nap(team, run, "c") == "escalated"

    def test_a_person_extends_it_once_for_each_key(self, team, run):
        team.configure(dormancy={"max_count": 0})
        assert self.nap(team, run, "a") == "escalated"
        for _ in range(2):
            assert team.owner.control(run, "budget", key="more", count=1)["status"] == "paused"
        team.owner.control(run, "budget", 422, key="more", count=2)
        team.owner.control(run, "resume")
        assert [self.nap(team, run, key) for key in "ab"] == ["dormant", "escalated"]

    def test_without_a_window_each_run_has_its_own(self, team):
        team.configure(dormancy={"max_count": 1})
        assert [self.nap(team, team.agent.open(), "a") for _ in range(2)] == ["dormant", "dormant"]

    def test_a_shared_one_is_not_reset_by_a_new_run_but_by_time(self, team, clock):
        team.configure(dormancy={"max_count": 2, "max_total": "1d", "per": "24h"})
        assert [self.nap(team, team.agent.open(), "a") for _ in range(3)] == ["dormant", "dormant", "escalated"]
        clock(86_400)
        assert self.nap(team, team.agent.open(), "a") == "dormant"

    def test_an_extension_of_a_shared_one_serves_only_its_run(self, team):
        team.configure(dormancy={"max_count": 1, "per": "24h"})
        first, second, third = (team.agent.open() for _ in range(3))
        self.nap(team, first, "a")
        for run in (first, second):
            team.owner.control(run, "budget", key="more", count=1)
        assert [self.nap(team, run, "b") for run in (third, second, first)] == ["escalated", "dormant", "dormant"]


class TestObligations:
    def test_one_that_falls_due_during_the_sleep_needs_a_delegate(self, run, contact):
        soon, later = {"what": "Reply", "due": in_seconds(60)}, {"what": "Invoice", "due": in_seconds(7200)}
        assert (
            run.sleep(contact, expect=422, obligations=[later, soon])["errors"][0]["field"] == "obligations.1.delegate"
        )
        run.sleep(contact, expect=422, obligations=[{**soon, "delegate": "nobody"}])
        run.sleep(contact, expect=422, obligations=[later, {**later, "delegate": contact}])

        run.post("checkpoint", key="promised", obligations=[soon])
        assert "Reply" in run.sleep(contact, expect=422, obligations=[])["detail"]
        assert run.sleep(contact, obligations=[{**soon, "delegate": contact}])["verdict"] == "dormant"

    @pytest.mark.parametrize("hold", ["sleep", "pause", "abort"])
    def test_a_hold_tells_each_delegate_or_else_the_owner(self, team, run, hold):
        promises = [{"what": "Reply", "delegate": team.outsider.name}, {"what": "Invoice"}]
        run.post("checkpoint", key="promised", obligations=promises)
        assert told(run) == []
        run.sleep(team.owner.name) if hold == "sleep" else team.owner.control(run, hold)

        messages = {e["recipients"][0]: e["message"] for e in team.outsider.get("/escalations")["results"]}
        assert ("Reply" in messages[team.outsider.name], "Invoice" in messages[team.owner.name]) == (True, True)

    def test_it_stays_with_its_delegate_until_the_agent_is_really_back(self, team, run, clock):
        run.sleep(team.owner.name, max_seconds=60, obligations=[{"what": "Reply", "delegate": team.outsider.name}])
        team.owner.control(run, "pause")
        team.owner.control(run, "resume")
        for seconds in (61, 31):
            clock(seconds)
            assert ("obligation", [team.outsider.name]) in told(run)
        assert [entry["data"].get("kind") for entry in run.journal()].count("obligation") == 1

    def test_waking_gives_back_all_that_are_open(self, team, run, contact):
        run.post("checkpoint", key="promised", obligations=[{"what": "Invoice"}])
        run.sleep(contact, obligations=[{"what": "Reply"}])
        team.owner.control(run, "wake", key="night")
        assert [promise["what"] for promise in run.sleep(contact)["obligations"]] == ["Invoice", "Reply"]

    def test_the_need_for_a_delegate_cannot_be_slipped(self, team, run, contact, clock):
        team.configure(dormancy={"max_count": 0})
        promises = [{"what": "Reply", "due": in_seconds(4000)}]
        assert run.sleep(contact, obligations=promises)["verdict"] == "escalated"
        clock(600)
        team.owner.control(run, "budget", key="more", count=1)
        team.owner.control(run, "resume")
        run.sleep(contact, expect=422)

        run.post("checkpoint", key="closed", obligations=[])
        assert run.sleep(contact)["verdict"] == "dormant"
        run.post("checkpoint", 422, key="again", obligations=promises)

    def test_what_a_deactivated_person_was_told_goes_to_the_next_in_line(self, team, run):
        run.report("deploy", run.ask("deploy"), "unknown")
        run.sleep(team.name("backup"), obligations=[{"what": "Reply", "delegate": team.name("outsider")}])
        for who in ("outsider", "owner"):
            team.set_person(who, active=False)
        assert sorted(told(run)) == [("obligation", [team.name("backup")]), ("unknown_outcome", [team.name("backup")])]

    def test_a_delegate_gains_no_vote_and_is_relieved_when_the_run_is_back(self, team, run):
        held = run.ask("refund", REFUND)
        run.sleep(team.owner.name, obligations=[{"what": "Reply", "delegate": team.outsider.name}])
        team.outsider.decide(held, "approve", 403)
        team.owner.control(run, "wake", key="night")
        run.post("heartbeat")
        assert told(run) == []
