import pytest
from django.core.management import CommandError
from django.db import connection

from approvals import models
from approvals.access import Caller
from approvals.commands import erasure
from approvals.domain.refusals import Forbidden
from approvals.models.replay import discrepancies, strays
from audit.models import Entry
from tests.support.team import LARGE_REFUND, REFUND, SPLIT_REFUND

PRIVATE = "Mrs-Private"
DAY = 86400


def audit(team, *arguments):
    return team.portal.command("audit", *arguments)


def ended(team, **declared):
    run = team.agent.open(**declared)
    run.post("finish", outcome="completed")
    return run


def hold(team, *subject):
    return audit(team, "hold", "place", *subject, "--reason", "Case 2027-014").split()[-1]


def remaining():
    return set(models.Run.objects.values_list("id", flat=True))


def tables_holding(text):
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            found |= {table for row in cursor.fetchall() if text.lower() in repr(row).lower()}
    return found


def test_nothing_that_a_run_said_or_was_told_is_left_in_any_table_and_the_log_still_verifies(team, ledger):
    team.set_rules(LARGE_REFUND, SPLIT_REFUND)
    team.configure(notify=[{"email": "desk@example.com", "arguments": True}])
    other, args = ended(team), {"order": PRIVATE, "amount": 180}
    run = team.agent.open(key=PRIVATE, intent=PRIVATE, input=PRIVATE, pause_points=[PRIVATE])
    child = run.child(team.subagent(), intent=PRIVATE)
    grandchild = child.child(key=PRIVATE)
    team.owner.decide(run.ask("refund", args, key=PRIVATE, once="agent"), "approve", reason=PRIVATE)
    run.act(ledger, "refund", args, key=PRIVATE)
    team.grant()
    run.act(ledger, "refund", args, key=f"{PRIVATE} again")
    run.post("memos", key=PRIVATE, value=PRIVATE)
    run.post("checkpoint", key=PRIVATE, context={"customer": PRIVATE})
    run.post("signals", key=PRIVATE, name=PRIVATE)
    child.sleep(team.name("owner"), key=PRIVATE, notes=PRIVATE, obligations=[{"what": PRIVATE}])
    team.owner.control(child, "budget", key=PRIVATE, count=1)
    team.owner.control(run, "abort", reason=PRIVATE)
    assert len(tables_holding(PRIVATE)) >= 12

    assert audit(team, "erase", run.id, "--dry-run").count("Would erase") == 3
    assert audit(team, "erase", run.id).split()[2::3] == [run.id, child.id, grandchild.id]
    assert (tables_holding(PRIVATE), remaining()) == (set(), {other.id})
    assert Entry.objects.filter(type="run.erased").count() == 3
    audit(team, "verify")
    team.owner.get(f"/runs/{run.id}", 404)
    assert "erased already" in audit(team, "erase", run.id)


def test_its_once_keys_and_its_own_key_stay_spent(team, ledger):
    run = team.agent.open(key="ticket-4711")
    run.act(ledger, "email", key="sent", once="agent")
    team.owner.decide(run.ask("refund", REFUND, key="refused", once="agent"), "deny")
    run.report("failed", run.ask("email", key="failed", once="agent"), "failed")
    run.post("finish", outcome="completed")
    audit(team, "erase", run.id)

    later = team.agent.open()
    verdicts = [later.ask("email", key=key) for key in ("sent", "refused", "failed")]
    assert [(v["verdict"], v.get("erased")) for v in verdicts] == [("done", True), ("denied", True), ("go", None)]
    assert team.agent.post("/runs", 409, key="ticket-4711", intent="Again")["code"] == "run_erased"


def test_a_run_that_waited_for_its_step_moves_on(team):
    first, second = team.agent.open(), team.agent.open()
    first.ask("refund", REFUND, once="agent")
    assert second.ask("refund", REFUND, once="agent")["verdict"] == "busy"
    team.owner.control(first, "abort")
    audit(team, "erase", first.id)
    assert second.ask("refund", REFUND, once="agent")["verdict"] == "wait"


def test_erasing_a_child_leaves_its_parent_working(team):
    parent = team.agent.open()
    child = parent.child(key="research")
    child.post("finish", outcome="completed")
    audit(team, "erase", child.id)
    team.agent.post("/runs", 409, key="research", intent="Again", parent=parent.id)
    assert parent.post("finish", outcome="completed")["status"] == "completed"
    audit(team, "erase", parent.id)
    audit(team, "verify")


def test_erasure_does_not_lower_a_total(team, ledger, clock):
    team.set_rules(SPLIT_REFUND)
    runs, args = [team.agent.open() for _ in range(2)], {"order": "ORD-1", "amount": 90}
    for run, verdict in zip(runs, ("wait", "go"), strict=True):
        assert run.act(ledger, "refund", args)["verdict"] == "go"
        run.post("finish", outcome="completed")
        clock(0 if verdict == "wait" else DAY)
        audit(team, "erase", run.id)
        assert team.agent.open().ask("refund", args)["verdict"] == verdict
        clock(DAY)
    audit(team, "verify")


@pytest.mark.parametrize("state", ["open", "in flight", "unknown", "unknown below"])
def test_only_an_ended_run_with_nothing_unknown_is_erased(team, state):
    run = team.agent.open()
    actor = run.child() if state == "unknown below" else run
    granted = actor.ask("email")
    if state != "in flight":
        actor.report("email", granted, "done" if state == "open" else "unknown")
    if state != "open":
        team.owner.control(run, "abort")
    with pytest.raises(CommandError, match="unknown" if "unknown" in state else "has not ended"):
        audit(team, "erase", run.id)
    assert run.id in remaining()


@pytest.mark.parametrize("on", ["run", "run above", "run below", "agent below", "all"])
def test_a_legal_hold_blocks_erasure_and_retention_until_it_is_lifted(team, clock, on):
    helper, root = team.subagent(), team.agent.open()
    run = root.child()
    below = run.child(helper)
    team.owner.control(root, "abort")
    runs = {"run": run, "run above": root, "run below": below}
    subject = ["--run", runs[on].id] if on in runs else ["--all"] if on == "all" else ["--agent", helper.name]
    hold_id = hold(team, *subject)
    team.portal.apply("audit: {retention: 1d}")
    clock(DAY)

    with pytest.raises(CommandError, match=f"{hold_id}.*Case 2027-014"):
        audit(team, "erase", run.id)
    assert (erasure.is_due(), hold_id in audit(team, "hold", "list")) == (False, True)
    audit(team, "hold", "lift", hold_id, "--reason", "Case closed")
    erasure.erase_expired()
    assert remaining() == set()


def test_retention_is_off_by_default_and_spares_what_is_recent_open_or_needs_a_person(team, clock):
    old, running, doubted, recent = ended(team), team.agent.open(), team.agent.open(), team.agent.open()
    doubted.report("email", doubted.ask("email"), "unknown")
    team.owner.control(doubted, "abort")
    clock(400 * DAY)
    recent.post("finish", outcome="completed")
    assert not erasure.is_due()
    team.portal.apply("audit: {retention: 180d}")
    assert erasure.is_due()
    erasure.erase_expired()
    assert (remaining(), erasure.is_due()) == ({running.id, doubted.id, recent.id}, False)
    assert Entry.objects.get(stream=f"run:{old.id}", type="run.erased").actor_kind == "system"


@pytest.mark.parametrize("who", ["owner", "auditor"])
def test_only_administrators_erase_and_hold(team, who):
    run, caller = ended(team), Caller.person(team.name(who))
    hold_id = hold(team, "--agent", team.agent.name)
    for act in (
        lambda: erasure.erase(caller, run.id, "Asked"),
        lambda: erasure.place_hold(caller, f"run:{run.id}", "Asked"),
        lambda: erasure.lift_hold(caller, hold_id, "Asked"),
    ):
        with pytest.raises(Forbidden):
            act()


def test_rows_that_the_journal_does_not_explain_are_found(team):
    run = ended(team)
    audit(team, "erase", run.id)
    models.SpentKey.objects.update(run="no-such-run")
    assert [len(list(found)) for found in (discrepancies(f"run:{run.id}"), strays())] == [1, 1]
