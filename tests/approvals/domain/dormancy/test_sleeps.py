import pytest

from tests.approvals.domain.dormancy.kit import left, told
from tests.support.team import REFUND


def test_a_sleeper_says_why_and_until_when_and_gets_no_grant(team, run, contact, clock):
    asleep = run.sleep(contact)
    assert run.sleep(contact, max_seconds=5) == asleep
    run.release()
    clock(3500)

    dormancy = run.read()["dormancy"]
    assert (run.status, run.read()["liveness"], told(run)) == ("dormant", "ok", [])
    assert (dormancy["reason"], dormancy["wake_by"]) == ("Waiting for the supplier", asleep["wake_by"])
    assert (dormancy["budget"]["count"], dormancy["safety_contact"]) == (
        {"limit": 10, "used": 1, "left": 9, "reserved": 0},
        contact,
    )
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
