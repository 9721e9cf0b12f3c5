import pytest

from tests.approvals.domain.kit import kinds, stop


@pytest.fixture
def run(team, ledger):
    run = team.agent.open()
    for tool in ("first", "second"):
        run.act(ledger, tool, undo={"tool": f"un-{tool}"})
    return run


def undo(run, tool, **more):
    return run.ask(f"un-{tool}", key=f"undo:{tool}", **more)


def test_it_needs_a_held_run_and_its_keys_are_reserved(team, run):
    team.owner.control(run, "undo", 409)
    undo(run, "second", expect=422)


def test_it_ignores_earlier_pauses_but_not_later_ones(team, run):
    stop(team, run)
    team.owner.control(run, "undo")
    run.report("undo:second", undo(run, "second"))
    assert run.ask("third")["verdict"] == "paused"
    team.owner.control(run, "pause")
    assert undo(run, "first")["verdict"] == "paused"


def test_policy_applies_to_it_after_the_run_has_ended(team, run):
    run.post("finish", outcome="completed")
    team.set_rules(default="ask")
    team.owner.control(run, "undo")
    team.owner.decide(undo(run, "second"), "approve")
    assert undo(run, "second")["verdict"] == "go"


def test_one_that_fails_stays_on_the_owners_list_until_a_retry_works(team, run):
    team.owner.control(run, "abort")
    team.owner.control(run, "undo")
    run.report("undo:second", undo(run, "second"), "failed")
    run.report("undo:first", undo(run, "first"))
    assert [told["subject"] for told in run.escalations()] == ["second"]

    assert team.owner.control(run, "undo")["undo_queue"] == []
    team.owner.control(run, "undo", retry=True)
    run.report("undo:second", undo(run, "second"))
    assert run.escalations() == []


def test_sent_again_it_does_not_overrule_a_later_pause_and_nor_does_an_abort(team, run):
    stop(team, run)
    seen = run.read()["seq"]
    team.owner.control(run, "undo", seq=seen)
    team.admin.control(run, "pause", reason="Incident")
    team.owner.control(run, "undo")
    team.owner.control(run, "undo", seq=seen)
    team.agent.control(run, "abort")
    assert undo(run, "second")["verdict"] == "paused"
    team.owner.control(run, "undo", seq=run.read()["seq"])
    assert undo(run, "second")["verdict"] == "go"


def test_after_a_takeover_only_that_person_may_ask_for_it(team, run):
    team.owner.control(run, "takeover")
    team.backup.control(run, "undo", 403)


def test_an_effect_reported_late_goes_on_the_owners_list_and_keeps_its_place_in_the_order(team, ledger):
    run = team.agent.open()
    doubtful = run.ask("first")
    run.report("first", doubtful, "unknown")
    run.act(ledger, "second", undo={"tool": "un-second"})
    seen = team.owner.control(run, "abort")["seq"]
    team.owner.control(run, "undo")
    run.report("first", doubtful, undo={"tool": "un-first"})

    assert kinds(run) == ["not_undone"]
    team.owner.control(run, "undo", 409, seq=seen)
    assert (team.owner.control(run, "undo")["undo_queue"], kinds(run)) == (["undo:second", "undo:first"], [])


def test_a_pause_waits_for_an_undo_in_flight_below_it(team, ledger):
    root = team.agent.open()
    child = root.child()
    child.act(ledger, "first", undo={"tool": "un-first"})
    stop(team, root)
    child.post("heartbeat")
    team.owner.control(child, "undo")
    granted = undo(child, "first")

    assert team.backup.control(root, "pause")["unacknowledged"] == [child.id]
    assert root.status == "pausing"
    child.report("undo:first", granted)
    assert root.status == "paused"


def test_pausing_an_ended_root_reaches_an_undo_below_it(team, ledger):
    root = team.agent.open()
    child = root.child()
    child.act(ledger, "first", undo={"tool": "un-first"})
    team.owner.control(root, "abort")
    team.owner.control(child, "undo")
    team.owner.control(root, "pause")
    assert undo(child, "first")["verdict"] == "paused"
    assert team.owner.control(child, "resume", 409)["code"] == "paused_above"
    team.owner.control(root, "resume")
    assert undo(child, "first")["verdict"] == "go"


def test_a_run_with_nothing_left_to_do_keeps_no_pause(team, run):
    team.owner.control(run, "abort")
    team.owner.control(run, "undo")
    run.report("undo:second", undo(run, "second"))
    granted = undo(run, "first")
    team.admin.post("/pause", reason="Incident")
    run.report("undo:first", granted, "failed")
    assert run.read()["pauses"] == []


def test_failing_again_is_told_again(team, run):
    team.owner.control(run, "abort")
    for _ in range(2):
        team.owner.control(run, "undo", retry=True)
        run.report("undo:second", undo(run, "second"), "failed")
        [told] = run.escalations()
        team.owner.post(f"/escalations/{told['id']}/acknowledge", reason="Seen")


def test_a_worker_that_dies_during_it_is_replaced(team, run, clock):
    team.owner.control(run, "abort")
    team.owner.control(run, "undo")
    team.agent.claim()
    clock(901)
    assert team.agent.claim("w2")["undo_queue"] == ["undo:second", "undo:first"]


@pytest.mark.parametrize("with_seq", [True, False])
def test_a_retry_that_is_sent_again_does_not_overrule_a_later_pause(team, run, with_seq):
    stop(team, run)
    team.owner.control(run, "undo")
    run.report("undo:second", undo(run, "second"), "failed")
    run.report("undo:first", undo(run, "first"))
    seen = {"seq": run.read()["seq"]} if with_seq else {}
    team.owner.control(run, "undo", retry=True, **seen)
    run.report("undo:second", undo(run, "second"), "failed")
    team.admin.post("/pause", reason="Stop everything")

    team.owner.control(run, "undo", 200 if with_seq else 409, retry=True, **seen)
    assert undo(run, "second")["verdict"] == "failed"


def test_it_is_refused_if_a_pause_is_newer_than_what_the_person_saw(team, run):
    stop(team, run)
    seen = run.read()["seq"]
    team.admin.post("/pause", reason="Stop everything")
    team.owner.control(run, "undo", 409, seq=seen)


def test_a_pause_from_a_run_that_has_ended_since_can_still_be_lifted(team, ledger):
    parent = team.agent.open()
    child = team.agent.open(parent=parent.id)
    child.act(ledger, "first", undo={"tool": "un-first"})
    child.post("finish", outcome="completed")
    team.owner.control(child, "undo")
    team.owner.control(parent, "pause")
    team.owner.control(parent, "abort")

    assert undo(child, "first")["verdict"] == "paused"
    team.owner.control(parent, "resume")
    assert undo(child, "first")["verdict"] == "go"


def test_a_run_does_not_go_to_sleep_on_it(team, run):
    stop(team, run)
    team.owner.control(run, "undo")
    team.owner.control(run, "resume", 409)
    assert run.sleep(team.owner.name)["verdict"] == "paused"


def test_a_pause_from_a_run_whose_last_undo_has_finished_since_can_still_be_lifted(team, ledger):
    parent = team.agent.open()
    child = team.agent.open(parent=parent.id)
    for each in (child, parent):
        each.act(ledger, "first", undo={"tool": "un-first"})
    team.owner.control(parent, "abort")
    team.owner.control(parent, "undo")
    granted = undo(parent, "first")
    team.owner.control(parent, "pause")
    parent.report("undo:first", granted)

    assert undo(child, "first")["verdict"] == "paused"
    team.owner.control(parent, "resume")
    assert undo(child, "first")["verdict"] == "go"


def test_an_edit_withdraws_its_request_so_that_no_vote_is_wasted(team, run):
    stop(team, run)
    team.set_rules(default="ask")
    team.owner.control(run, "undo")
    held = undo(run, "second")
    team.owner.control(run, "edit", instruction="Think again")
    team.owner.decide(held, "approve", 409)
    team.owner.decide(undo(run, "second"), "approve")
    assert undo(run, "second")["verdict"] == "go"
