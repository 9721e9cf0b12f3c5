from functools import partial

import pytest

from tests.approvals.domain.dormancy.kit import in_seconds, told
from tests.support.team import REFUND


def test_one_that_falls_due_during_the_sleep_needs_a_delegate(run, contact):
    soon, later = {"what": "Reply", "due": in_seconds(60)}, {"what": "Invoice", "due": in_seconds(7200)}
    assert run.sleep(contact, expect=422, obligations=[later, soon])["errors"][0]["field"] == "obligations.1.delegate"
    run.sleep(contact, expect=422, obligations=[{**soon, "delegate": "nobody"}])
    run.sleep(contact, expect=422, obligations=[later, {**later, "delegate": contact}])

    run.post("checkpoint", key="promised", obligations=[soon])
    assert "Reply" in run.sleep(contact, expect=422, obligations=[])["detail"]
    assert run.sleep(contact, obligations=[{**soon, "delegate": contact}])["verdict"] == "dormant"


@pytest.mark.parametrize("hold", ["sleep", "pause", "abort"])
def test_a_hold_tells_each_delegate_or_else_the_owner(team, run, hold):
    promises = [{"what": "Reply", "delegate": team.outsider.name}, {"what": "Invoice"}]
    run.post("checkpoint", key="promised", obligations=promises)
    assert told(run) == []
    run.sleep(team.owner.name) if hold == "sleep" else team.owner.control(run, hold)

    messages = {e["recipients"][0]: e["message"] for e in team.outsider.get("/escalations")["results"]}
    assert ("Reply" in messages[team.outsider.name], "Invoice" in messages[team.owner.name]) == (True, True)


def test_it_stays_with_its_delegate_until_the_agent_is_really_back(team, run, clock):
    run.sleep(team.owner.name, max_seconds=60, obligations=[{"what": "Reply", "delegate": team.outsider.name}])
    team.owner.control(run, "pause")
    team.owner.control(run, "resume")
    for seconds in (61, 31):
        clock(seconds)
        assert ("obligation", [team.outsider.name]) in told(run)
    assert [entry["data"].get("kind") for entry in run.journal()].count("obligation") == 1


def test_waking_gives_back_all_that_are_open(team, run, contact):
    run.post("checkpoint", key="promised", obligations=[{"what": "Invoice"}])
    run.sleep(contact, obligations=[{"what": "Reply"}])
    team.owner.control(run, "wake", key="night")
    assert [promise["what"] for promise in run.sleep(contact)["obligations"]] == ["Invoice", "Reply"]


def test_the_need_for_a_delegate_cannot_be_slipped(team, run, contact, clock):
    team.configure(dormancy={"max_count": 0})
    promises = [{"what": "Reply", "due": in_seconds(4000)}]
    assert run.sleep(contact, obligations=promises)["verdict"] == "escalated"
    clock(600)
    team.owner.control(run, "budget", key="more", count=1)
    team.owner.control(run, "resume")
    assert run.sleep(contact)["verdict"] == "escalated"

    team.owner.control(run, "resume")
    run.post("checkpoint", key="closed", obligations=[])
    assert run.sleep(contact)["verdict"] == "dormant"
    run.post("checkpoint", 422, key="again", obligations=promises)


def test_what_a_deactivated_person_was_told_goes_to_the_next_in_line(team, run):
    run.report("deploy", run.ask("deploy"), "unknown")
    run.sleep(team.name("backup"), obligations=[{"what": "Reply", "delegate": team.name("outsider")}])
    for who in ("outsider", "owner"):
        team.set_person(who, active=False)
    assert sorted(told(run)) == [("obligation", [team.name("backup")]), ("unknown_outcome", [team.name("backup")])]


def test_a_delegate_gains_no_vote_and_is_relieved_when_the_run_is_back(team, run):
    held = run.ask("refund", REFUND)
    run.sleep(team.owner.name, obligations=[{"what": "Reply", "delegate": team.outsider.name}])
    team.outsider.decide(held, "approve", 403)
    team.owner.control(run, "wake", key="night")
    run.post("heartbeat")
    assert told(run) == []


@pytest.mark.parametrize("held_by", ["its budget", "a pause"])
@pytest.mark.parametrize("meanwhile", ["an obligation comes near", "the contact leaves"])
def test_a_sleep_that_went_wrong_during_a_hold_goes_to_a_person_and_never_fails_the_run(
    team, run, contact, clock, held_by, meanwhile
):
    sleep = partial(run.sleep, contact, obligations=[{"what": "Reply", "due": in_seconds(4000)}])
    if held_by == "its budget":
        team.configure(dormancy={"max_count": 0})
        sleep()
        team.owner.control(run, "budget", key="more", count=1)
    else:
        team.owner.control(run, "pause")
    if meanwhile == "the contact leaves":
        team.set_person("outsider", active=False)
    else:
        clock(600)
    assert sleep()["verdict"] in ("paused", "escalated")
    team.owner.control(run, "resume")

    assert (sleep()["verdict"], run.status) == ("escalated", "paused")
    assert ("sleep_refused", [team.owner.name]) in told(run)
    team.owner.control(run, "resume")
    assert (sleep()["verdict"], run.status) == ("awake", "running")
