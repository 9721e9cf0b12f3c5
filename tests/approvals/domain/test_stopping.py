"""A pause stops the very next step, is one small write whatever it reaches, and keeps who placed it."""

import pytest

from approvals import models, tasks
from approvals.commands import sweeps
from approvals.commands.write import recording
from approvals.domain.control import inheritance, pauses
from audit.models import Entry
from tests.scenarios.test_pause import TRANSFER
from tests.support.team import REFUND

PLACES = ["run", "agent", "everything"]


@pytest.fixture
def root(team):
    return team.agent.open(pause_points=["refund"], prohibited_interruptions=[TRANSFER])


@pytest.fixture(params=PLACES)
def place(request, team, root):
    """Who may pause and resume there, and the start of its routes."""
    routes = {"run": f"/runs/{root.id}", "agent": f"/agents/{team.agent.name}", "everything": ""}
    return team.admin if request.param == "everything" else team.owner, routes[request.param]


@pytest.fixture
def nobody_told(monkeypatch):
    """As with very many runs: the request that pauses tells none of those below."""
    monkeypatch.setattr(inheritance, "TOLD_AT_ONCE", 0)
    monkeypatch.setattr(sweeps, "RUNS_IN_A_REQUEST", 0)


def pause(place, reason="An incident", **more):
    person, route = place
    return person.post(f"{route}/pause", reason=reason, **more)


def resume(place, seq, expect=None):
    person, route = place
    return person.post(f"{route}/resume", expect, reason="All clear", seq=seq)


def stored_status(run):
    return models.Run.objects.get(id=run.id).status


def test_by_default_only_the_rest_of_a_prohibited_interruption_goes(root, place, ledger):
    root.act(ledger, "debit")
    pause(place)
    assert [root.act(ledger, tool)["verdict"] for tool in ("wire", "credit", "delete")] == ["paused", "go", "paused"]


def test_a_grace_is_a_choice_and_a_further_pause_ends_it(root, place, ledger):
    pause(place, grace_seconds=30)
    assert root.act(ledger, "wire")["verdict"] == "go"
    pause(place)
    assert root.act(ledger, "delete")["verdict"] == "paused"


def test_each_pause_keeps_who_and_why_and_a_resume_lifts_only_what_was_seen(team, root, place):
    first = pause(place, "The first")
    assert pause(place, "The first")["seq"] == first["seq"]
    second = pause((team.admin, place[1]), "The second")
    listed = [(place[0].name, "The first"), (team.admin.name, "The second")]
    for shown in (second, root.read()):
        assert [(one["by"]["name"], one["reason"]) for one in shown["pauses"]] == listed
    assert resume(place, first["seq"], 409)["code"] == "stale"
    assert resume(place, second["seq"])["pauses"] == []
    lifted = [entry.data["lifted"] for entry in Entry.objects.filter(type__endswith=".resumed")]
    assert [seqs for seqs in lifted if seqs] == [[one["seq"] for one in second["pauses"]]]


def test_an_agents_own_pause_hides_no_persons_and_it_cannot_pile_them_up(team, root):
    team.owner.control(root, "pause", reason="Fraud")
    for number in range(pauses.MAX_PAUSES_BY_AGENTS):
        team.agent.control(root, "pause", reason=f"Routine {number}")
    team.agent.control(root, "pause", 409, reason="One more")
    assert team.backup.control(root, "pause")["pauses"][0]["reason"] == "Fraud"


@pytest.mark.usefixtures("nobody_told")
def test_it_binds_runs_that_nobody_has_told_yet_and_so_does_its_force(team, root, place, ledger):
    children = [root.child(team.subagent(), prohibited_interruptions=[TRANSFER]) for _ in range(3)]
    children[0].act(ledger, "debit")
    children[1].release()
    with recording() as written:
        pause(place, force=True)
    assert len({draft.stream for draft in written}) == 1

    assert children[0].act(ledger, "credit")["verdict"] == "paused"
    assert children[1].agent.claim() is None
    root.post("heartbeat")
    assert stored_status(root) == "pausing"
    assert children[2].status == "pausing"
    children[2].post("heartbeat")
    assert stored_status(root) == "paused"


@pytest.mark.usefixtures("nobody_told")
def test_the_worker_tells_the_runs_in_batches_of_a_pause_and_of_its_resume(team, root, place, monkeypatch):
    monkeypatch.setattr(tasks, "_RUNS_PER_SWEEP", 2)
    children = [root.child() for _ in range(5)]
    for run in (root, *children):
        run.ask("refund", REFUND)

    def sweep_until_all_are(status):
        told = []
        while sweeps.is_due():
            tasks.sweep()
            told.append([stored_status(child) for child in children].count(status))
        assert (told[:3], stored_status(root)) == ([2, 4, 5], status)

    pause(place)
    sweep_until_all_are("paused")
    resume(place, place[0].get(place[1] if "runs" in place[1] else f"{place[1]}/pause")["seq"])
    sweep_until_all_are("waiting")
    last = children[0].journal()[-1]
    assert (last["type"], last["actor"]["name"], last["data"]["reason"]) == ("run.resumed", place[0].name, "All clear")


@pytest.mark.usefixtures("nobody_told")
def test_a_run_that_missed_a_resume_is_held_by_the_next_pause(team, root):
    everything = (team.admin, "")
    seen = pause(everything, "The first")["seq"]
    assert root.ask("wire")["verdict"] == "paused"
    resume(everything, seen)
    pause(everything, "The second")
    assert root.ask("wire")["verdict"] == "paused"
    assert [one["reason"] for one in root.read()["pauses"]] == ["The second"]


@pytest.mark.usefixtures("nobody_told")
def test_a_run_that_missed_a_resume_gets_no_grace_under_a_root_that_counts_it_as_stopped(team, root):
    child = root.child(pause_points=["refund"])
    team.owner.control(root, "pause")
    child.post("heartbeat")
    team.owner.control(root, "resume")
    team.owner.control(root, "pause", grace_seconds=60)
    root.post("heartbeat")
    assert (root.status, child.ask("wire")["verdict"]) == ("paused", "paused")
