"""A restored portal cannot know what happened after its backup. Each test's history stands for that backup."""

import json
from datetime import UTC, datetime

import pytest
from django.db import transaction

from approvals import models, tasks
from approvals.access import Caller
from approvals.commands.restores import note_restore
from approvals.domain.events import PortalRestored
from approvals.domain.refusals import Forbidden
from audit.format import Actor
from tests.approvals.admin.visitor import Visitor
from tests.support.operator import apply, command
from tests.support.team import REFUND

OPERATOR = Caller(Actor("system", "command line"))
TRANSFER = {"name": "transfer", "tools": ["debit", "credit"], "reason": "Money in flight"}
pytestmark = pytest.mark.one_database


def restore(moved=False, by=OPERATOR):
    return note_restore(by, PortalRestored(datetime(2027, 1, 4, 9, tzinfo=UTC), 12, moved))


def resume(team, expect=None, ahead=0):
    team.admin.post("/resume", expect, reason="Checked", seq=team.admin.get("/pause")["seq"] + ahead)


@pytest.mark.parametrize("moved", [False, True])
def test_nothing_goes_until_an_administrator_resumes_and_the_pages_say_why(team, moved):
    between_pause_points, undone = team.agent.open(pause_points=["refund"]), team.agent.open()
    undone.act([], "email", undo={"tool": "recall"})
    team.owner.control(undone, "abort")
    team.owner.control(undone, "undo")
    restore(moved)
    asks = [(between_pause_points, "email", "email"), (undone, "recall", "undo:email"), (team.agent.open(), "a", "a")]
    assert [run.ask(tool, key=key)["verdict"] for run, tool, key in asks] == ["paused"] * 3
    said = Visitor(team.owner.name).get("inbox/").text
    assert "from a backup of 2027-01-04 09:00:00 UTC" in said
    assert ("stopped for good." if moved else "Check before you decide or resume.") in said
    resume(team)
    assert [run.ask(tool, key=key)["verdict"] for run, tool, key in asks] == ["go" if moved else "wait"] * 2 + ["go"]


@pytest.mark.parametrize(("decision", "more"), [("approve", {}), ("steer", {"args": {**REFUND, "amount": 50}})])
def test_an_approval_that_may_have_been_used_is_asked_for_again(team, decision, more):
    run = team.agent.open()
    first = run.ask("refund", REFUND)
    team.owner.decide(first, decision, **more)
    assert restore().approvals == 1
    resume(team)
    again = run.ask("refund", REFUND)
    assert (again["verdict"], again["approval"] != first["approval"]) == ("wait", True)
    assert "voided the approval of refund" in Visitor(team.owner.name).run(run).text
    team.owner.decide(again, "approve")
    assert run.ask("refund", REFUND)["args"] == more.get("args", REFUND)


def test_a_grant_that_may_have_been_used_up_or_revoked_is_revoked(team):
    covered = team.agent.open()
    covered.ask("refund", REFUND)
    grant = team.grant()
    assert restore().grants == 1
    resume(team)
    assert team.owner.get(f"/grants/{grant['id']}")["status"] == "revoked"
    assert [run.ask("refund", REFUND)["verdict"] for run in (covered, team.agent.open())] == ["wait"] * 2


def test_a_used_up_grant_no_longer_covers_the_step_that_used_it(team):
    team.grant(max_uses=1)
    run = team.agent.open()
    assert run.ask("refund", REFUND, key="refund", attempt="first")["verdict"] == "go"
    run.post("results", key="refund", attempt="first", outcome="not_run")
    revoked = restore().grants
    resume(team)
    assert (run.ask("refund", REFUND, key="refund", attempt="second")["verdict"], revoked) == ("wait", 1)


def test_an_open_prohibited_interruption_does_not_get_through_the_pause_and_its_owner_is_told(team):
    run = team.agent.open(prohibited_interruptions=[TRANSFER])
    run.act([], "debit")
    assert restore().interruptions == 1
    assert run.ask("credit")["verdict"] == "paused"
    assert [(told["kind"], told["recipients"]) for told in run.escalations()] == [("interrupted", [team.owner.name])]


def test_retention_erases_nothing_until_someone_has_placed_the_forgotten_holds_again(team, clock):
    apply(json.dumps({"audit": {"retention": "1d"}}))
    team.agent.open().post("finish", outcome="completed")
    hold = restore().legal_hold
    clock(2 * 86400)
    tasks.erase_expired()
    assert models.Erasure.objects.count() == 0
    command("audit", "hold", "lift", hold, "--reason", "None was placed since")
    tasks.erase_expired()
    assert models.Erasure.objects.count() == 1


def test_a_move_forgets_nothing_and_so_takes_nothing_back(team):
    apply(json.dumps({"audit": {"retention": "1d"}}))
    run = team.agent.open(prohibited_interruptions=[TRANSFER])
    team.owner.decide(run.ask("refund", REFUND), "approve")
    run.act([], "debit")
    team.grant()
    assert restore(moved=True).legal_hold is None
    assert run.act([], "credit")["verdict"] == "go"
    resume(team)
    assert [asker.ask("refund", REFUND)["verdict"] for asker in (run, team.agent.open())] == ["go"] * 2


def test_a_resume_sent_again_from_the_forgotten_time_does_not_lift_the_pause(team):
    restore()
    resume(team, 409, ahead=1)
    assert team.agent.open().status == "paused"


def test_earlier_pauses_are_not_lost(team):
    run = team.agent.open()
    team.owner.control(run, "pause")
    team.admin.post("/pause", reason="Incident 17")
    restore()
    first, _ = team.admin.get("/pause")["pauses"]
    assert (first["by"]["name"], first["reason"]) == (team.admin.name, "Incident 17")
    resume(team)
    assert run.ask("email")["verdict"] == "paused"


def test_an_approver_cannot_record_a_restore(team):
    with pytest.raises(Forbidden):
        restore(by=Caller.person(team.owner.name))


def test_forgotten_work_comes_back_with_its_idempotency_keys_and_new_approvals(team):
    def work():
        child = team.agent.open("ticket-4711").child(key="refunds")
        return child.ask("email")["idempotency_key"], child.ask("refund", REFUND)["approval"]

    team.agent.open("before the backup")
    with transaction.atomic():
        key, approval = work()
        transaction.set_rollback(True)
    again = work()
    assert (again[0] == key, again[1] == approval) == (True, False)
