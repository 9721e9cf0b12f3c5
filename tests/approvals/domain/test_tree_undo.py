"""An undo covers a whole tree, newest first, and passes only the pauses that its person could lift."""

import pytest

from tests.approvals.domain.kit import stop


@pytest.fixture
def tree(team, ledger):
    """The root did `a` and `c`, and its helper, which has finished, did `b` and `d`."""
    root = team.agent.open(task="pay")
    child = root.child(team.subagent(), task="transfer")
    for run, tool in zip((root, child) * 2, "abcd", strict=True):
        run.act(ledger, tool, undo={"tool": f"un-{tool}"})
    child.post("finish", outcome="completed")
    return root, child


def undo(run, tool):
    return run.act([], f"un-{tool}", key=f"undo:{tool}")["verdict"]


@pytest.mark.parametrize("hold", ["pause", "abort"])
def test_it_goes_newest_first_across_the_tree_and_offers_each_run_in_its_turn(team, tree, hold):
    root, child = tree
    team.owner.control(root, hold)
    root.post("heartbeat")
    assert team.owner.control(root, "undo")["undo_below"]
    for next_up, other, tool, too_early in ((child, root, "d", "c"), (root, child, "c", "b"), (child, root, "b", "a")):
        assert (other.agent.claim(), next_up.agent.claim()["id"]) == (None, next_up.id)
        assert (undo(other, too_early), undo(next_up, tool)) == ("busy", "go")
    assert undo(root, "a") == "go"
    assert (root.read()["undo_below"], root.read()["undo_queue"], child.read()["undo_queue"]) == (False, [], [])


def test_sending_it_again_changes_nothing(team, tree):
    root, child = tree
    team.owner.control(root, "abort")
    team.owner.control(root, "undo")
    before = root.types(), child.types()
    team.owner.control(root, "undo")
    assert (root.types(), child.types()) == before


def test_it_waits_until_everything_under_it_has_stopped(team, tree):
    root, _ = tree
    busy = root.child()
    granted = busy.ask("e")
    team.owner.control(root, "abort")
    assert team.owner.control(root, "undo", 409)["code"] == "in_flight"
    busy.report("e", granted, undo={"tool": "un-e"})
    team.owner.control(root, "undo")
    assert undo(busy, "e") == "go"


@pytest.mark.parametrize("first", ["the pause", "the undo"])
@pytest.mark.parametrize("on", ["agent", "everything"])
def test_a_pause_on_the_agent_or_on_everything_holds_it(team, tree, on, first):
    root, child = tree
    person, route = (team.admin, "") if on == "everything" else (team.owner, f"/agents/{team.agent.name}")
    team.owner.control(root, "abort")
    if first == "the undo":
        team.owner.control(root, "undo")
    seq = person.post(f"{route}/pause", reason="An incident")["seq"]
    team.owner.control(root, "undo", seq=root.read()["seq"])
    assert (undo(child, "d"), child.agent.claim()) == ("paused", None)
    person.post(f"{route}/resume", reason="All clear", seq=seq)
    assert (child.agent.claim()["id"], undo(child, "d")) == (child.id, "go")


def test_a_pause_above_that_its_person_could_not_lift_holds_it(team, tree):
    root, child = tree
    stop(team, root)
    team.outsider.control(child, "undo")
    assert undo(child, "d") == "paused"
    team.owner.control(root, "resume")
    assert undo(child, "d") == "go"


def test_an_undo_from_above_does_not_overrule_a_pause_that_holds_one_below(team, tree):
    root, child = tree
    team.owner.control(root, "abort")
    team.owner.control(child, "undo")
    team.outsider.control(child, "pause")
    team.owner.control(root, "undo", seq=root.read()["seq"])
    assert undo(child, "d") == "paused"


def test_an_open_run_that_was_undone_can_only_be_aborted(team, tree):
    root, child = tree
    route = f"/agents/{team.agent.name}"
    seq = team.owner.post(f"{route}/pause", reason="An incident")["seq"]
    root.post("heartbeat")
    team.owner.control(root, "undo")
    team.owner.post(f"{route}/resume", reason="All clear", seq=seq)
    assert [undo(run, tool) for run, tool in zip((child, root) * 2, "dcba", strict=True)] == ["go"] * 4

    assert (root.ask("e")["verdict"], team.owner.control(root, "resume", 409)["code"]) == ("paused", "undone")
    assert team.owner.control(root, "abort")["status"] == "aborted"


def test_it_can_be_resumed_if_nothing_could_be_undone_after_all(team, ledger):
    run = team.agent.open()
    run.act(ledger, "a", undo={"tool": "un-a"})
    stop(team, run)
    team.owner.control(run, "undo")
    run.report("undo:a", run.ask("un-a", key="undo:a"), "failed")
    assert team.owner.control(run, "resume")["status"] == "running"


def test_the_same_pause_again_holds_an_undo_below_that_had_passed_it(team, tree):
    root, child = tree
    stop(team, root)
    team.owner.control(child, "undo")
    team.owner.control(root, "pause")
    assert undo(child, "d") == "paused"


def test_overruling_a_pause_below_keeps_what_the_undo_passed_before(team, tree):
    root, child = tree
    stop(team, root)
    team.owner.control(root, "undo")
    team.outsider.control(child, "pause")
    team.outsider.control(child, "undo", seq=child.read()["seq"])
    assert (undo(child, "d"), undo(root, "c")) == ("go", "go")


def test_a_child_with_no_task_is_offered_to_the_workers_of_the_task_that_it_ran_in(team, ledger):
    root = team.agent.open(task="pay")
    inline = root.child()
    for run, tool in ((root, "a"), (inline, "b")):
        run.act(ledger, tool, undo={"tool": f"un-{tool}"})
    team.owner.control(root, "abort")
    team.owner.control(root, "undo")
    assert (team.agent.claim(tasks=["other"]), team.agent.claim(tasks=["pay"])["id"]) == (None, inline.id)
    assert (undo(inline, "b"), team.agent.claim(tasks=["pay"])["id"]) == ("go", root.id)
