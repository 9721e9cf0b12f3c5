import pytest

from tests.approvals.domain.dormancy.kit import left, told


def nap(team, run, key, **more):
    verdict = run.sleep(team.name("owner"), key, **more)["verdict"]
    if verdict == "dormant":
        team.owner.control(run, "wake", key=key)
    return verdict


def test_a_sleep_reserves_its_time_and_an_early_wake_returns_the_rest(team, run, contact, clock):
    team.configure(dormancy={"max_total": "2h"})
    run.sleep(contact)
    assert left(run) == (None, 3600)
    clock(1000)
    team.owner.control(run, "wake", key="night")
    assert 6100 < left(run)[1] < 6200
    assert run.sleep(contact, "long", max_seconds=6200)["verdict"] == "escalated"


def test_a_spent_budget_pauses_tells_once_and_never_becomes_more_sleep(team, run):
    team.configure(dormancy={"max_count": 1})
    assert [nap(team, run, key) for key in "abb"] == ["dormant", "escalated", "escalated"]
    assert (run.status, run.ask("email")["verdict"]) == ("paused", "paused")
    assert (told(run), run.types().count("escalation.raised")) == ([("budget_spent", [team.owner.name])], 1)
    assert nap(team, run, "c") == "paused"

    team.owner.control(run, "resume")
    assert run.sleep(team.owner.name, "b")["woken_by"] == "budget"
    assert nap(team, run, "c") == "escalated"


def test_a_person_extends_it_once_for_each_key(team, run):
    team.configure(dormancy={"max_count": 0})
    assert nap(team, run, "a") == "escalated"
    for _ in range(2):
        assert team.owner.control(run, "budget", key="more", count=1)["status"] == "paused"
    team.owner.control(run, "budget", 422, key="more", count=2)
    team.owner.control(run, "resume")
    assert [nap(team, run, key) for key in "ab"] == ["dormant", "escalated"]


def test_without_a_window_each_run_has_its_own(team):
    team.configure(dormancy={"max_count": 1})
    assert [nap(team, team.agent.open(), "a") for _ in range(2)] == ["dormant", "dormant"]


def test_a_shared_one_is_not_reset_by_a_new_run_but_by_time(team, clock):
    team.configure(dormancy={"max_count": 2, "max_total": "1d", "per": "24h"})
    assert [nap(team, team.agent.open(), "a") for _ in range(3)] == ["dormant", "dormant", "escalated"]
    clock(86_400)
    assert nap(team, team.agent.open(), "a") == "dormant"


def test_an_extension_of_a_shared_one_serves_only_its_run(team):
    team.configure(dormancy={"max_count": 1, "per": "24h"})
    first, second, third = (team.agent.open() for _ in range(3))
    nap(team, first, "a")
    for run in (first, second):
        team.owner.control(run, "budget", key="more", count=1)
    assert [nap(team, run, "b") for run in (third, second, first)] == ["escalated", "dormant", "dormant"]


@pytest.mark.parametrize(("hours", "awake", "fit"), [(16, 8, 20), (0.01, 0, 10), (24, 0, 7)])
def test_by_default_a_run_that_sleeps_each_night_fits_and_a_loop_of_sleeps_does_not(team, clock, hours, awake, fit):
    team.configure(dormancy={})
    run, other = (team.agent.open(heartbeat_seconds=3600) for _ in range(2))
    slept = 0
    while slept < 20 and run.sleep(team.owner.name, str(slept), max_seconds=int(hours * 3600))["verdict"] == "dormant":
        clock(hours * 3600)
        assert run.sleep(team.owner.name, str(slept), max_seconds=int(hours * 3600))["verdict"] == "awake"
        clock(awake * 3600)
        slept += 1
    assert (slept, other.sleep(team.owner.name)["verdict"]) == (fit, "dormant")
