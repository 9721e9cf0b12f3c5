"""Races on real connections to a real server."""

import signal
from collections import Counter
from functools import partial

import httpx2
import pytest

from tests.support.portal import eventually, together
from tests.support.team import REFUND, Team

ROUNDS = 8


def test_when_approve_races_deny_one_wins(live_team):
    for _ in range(ROUNDS):
        run = live_team.agent.open()
        path = f"/approvals/{run.ask('refund', REFUND)['approval']}/decision"
        approve, deny = together(
            partial(live_team.owner.request, "POST", path, {"decision": "approve", "reason": "Fine"}),
            partial(live_team.backup.request, "POST", path, {"decision": "deny", "reason": "No"}),
        )
        assert sorted([approve.status_code, deny.status_code]) == [200, 409]
        assert run.ask("refund", REFUND)["verdict"] == ("go" if approve.status_code == 200 else "denied")


def test_when_workers_race_for_an_approved_step_one_goes(live_team):
    for _ in range(ROUNDS):
        run = live_team.agent.open()
        live_team.owner.decide(run.ask("refund", REFUND), "approve")
        verdicts = together(*[partial(run.ask, "refund", REFUND)] * 6)
        assert Counter(verdict["verdict"] for verdict in verdicts) == {"go": 1, "busy": 5}


def test_when_runs_race_for_a_once_key_one_goes(live_team):
    runs = [live_team.agent.open() for _ in range(6)]
    for round_ in range(ROUNDS):
        verdicts = together(*[partial(run.ask, "email", key=f"email-{round_}", once="agent") for run in runs])
        assert Counter(verdict["verdict"] for verdict in verdicts) == {"go": 1, "busy": 5}


def test_racing_to_open_one_key_makes_one_run(live_team):
    for round_ in range(ROUNDS):
        body = {"key": f"ticket-{round_}", "intent": "Refund"}
        answers = together(*[partial(live_team.agent.request, "POST", "/runs", body)] * 6)
        assert Counter(answer.status_code for answer in answers) == {201: 1, 200: 5}
        assert len({answer.json()["id"] for answer in answers}) == 1


@pytest.mark.slow
def test_of_three_workers_one_takes_the_run_and_if_it_dies_another_does(live_team):
    agent = live_team.agent
    run = agent.open(task="support", heartbeat_seconds=1)
    held = run.ask("refund", REFUND)
    run.release(held["seq"])
    live_team.owner.decide(held, "approve")

    claims = together(*[partial(agent.claim, f"w{n}", tasks=["support"]) for n in range(3)])
    assert [claim["id"] for claim in claims if claim] == [run.id]

    # The winner says nothing more. Only the background worker can find that out and wake this claim.
    assert agent.claim("w4", tasks=["support"], wait=60)["id"] == run.id
    assert "run.lost" in run.types()
    assert run.ask("refund", REFUND)["verdict"] == "go"


@pytest.mark.slow
def test_a_wait_survives_the_portal_being_killed(own_portal, ledger):
    team = Team(own_portal.start())
    held = team.agent.open("ticket").act(ledger, "refund", REFUND)

    own_portal.stop(signal.SIGKILL)
    with pytest.raises(httpx2.TransportError):
        team.agent.open("ticket")
    own_portal.start()

    assert team.agent.open("ticket").act(ledger, "refund", REFUND)["approval"] == held["approval"]
    team.owner.decide(held, "approve")
    team.agent.open("ticket").act(ledger, "refund", REFUND)
    assert ledger == [("refund", REFUND)]


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["run", "agent"])
def test_no_grant_slips_past_a_pause_that_races_steps_and_new_children(live_team, scope):
    team = live_team
    for _ in range(ROUNDS):
        root = team.agent.open()
        tree = [root, child := root.child(), child.child()]
        path = f"/runs/{root.id}" if scope == "run" else f"/agents/{team.agent.name}"

        def spawn(parent, tree=tree):
            tree.append(newcomer := parent.child())
            newcomer.act([], "email")

        paused, *_ = together(
            partial(team.owner.post, f"{path}/pause", reason="Stop", grace_seconds=0),
            *[partial(run.act, [], "email") for run in tree],
            *[partial(spawn, run) for run in tree],
        )
        for run in tree:
            types = run.types()
            assert "step.granted" not in types[types.index("pause.requested") :]
            assert run.ask("deploy")["verdict"] == "paused"
        eventually(lambda root=root: root.status == "paused")
        team.owner.post(f"{path}/resume", reason="Go on", seq=paused["seq"])
