"""After a restore, or on a home that was copied back, nothing that may have run goes without a person."""

import pytest
from django.core import signing
from django.db import transaction
from django.utils import timezone

from approvals.access import Caller
from approvals.commands import restores
from approvals.domain import events
from approvals.domain.approvals.authority import MAY_HAVE_RUN
from approvals.domain.context import SYSTEM


def resume(team):
    team.admin.post("/resume", reason="Checked", seq=team.admin.get("/pause")["seq"])


def restore(team, moved=False):
    restores.note_restore(Caller(SYSTEM), events.PortalRestored(timezone.now(), 0, moved))
    resume(team)


def reconcile(team, who="owner", expect=None):
    return getattr(team, who).post(f"/agents/{team.agent.name}/reconcile", expect, reason="Checked the bank")


def test_a_step_that_may_have_run_asks_until_the_owner_has_reconciled_the_gap(team):
    old = team.agent.open()
    restore(team)
    team.grant(tool="*", when="true")
    new = team.agent.open()
    asked = [old.ask("email"), old.ask("pay", once="agent", retry_safe=True), new.ask("ship", once="agent")]
    assert [verdict.get("rules") for verdict in asked] == [[MAY_HAVE_RUN]] * 3
    assert [old.ask("charge", retry_safe=True)["verdict"], new.ask("email")["verdict"]] == ["go", "go"]
    team.owner.decide(asked[0], "approve")
    assert old.ask("email")["verdict"] == "go"

    for who, status in {"agent": 403, "auditor": 403, "admin": 403, "outsider": 404}.items():
        reconcile(team, who, status)
    assert team.agent.get(f"/agents/{team.agent.name}/reconcile")["open"]
    assert reconcile(team) == reconcile(team) == {"open": False, "since": None, "until": None}
    assert [old.ask("wire")["verdict"], new.ask("bonus", once="agent")["verdict"]] == ["go", "go"]
    assert new.ask("ship", once="agent")["verdict"] == "wait"


def test_the_gap_covers_a_child_and_an_agent_that_the_backup_lacks(team):
    old = team.agent.open()
    restore(team)
    asked = [old.child().ask("pay"), team.subagent().open().ask("ship", once="agent")]
    assert [verdict.get("rules") for verdict in asked] == [[MAY_HAVE_RUN]] * 2


def test_a_move_leaves_no_gap(team):
    run = team.agent.open()
    restore(team, moved=True)
    assert run.ask("pay", once="agent")["verdict"] == "go"


@pytest.fixture
def forgotten(team):
    """A run, and the mark of a grant in it that the database has lost."""
    run = team.agent.open()
    with transaction.atomic():
        mark = run.ask("pay")["seen"]
        transaction.set_rollback(True)
    return run, mark


@pytest.mark.parametrize("grown", [False, True])
def test_an_agent_that_has_seen_a_forgotten_grant_has_the_portal_act_as_after_a_restore(team, forgotten, grown):
    run, mark = forgotten
    for key in "abc" if grown else "":  # past the seq that the agent saw
        run.post("memos", key=key, value=1)
    assert team.agent.open().ask("email", seen=[mark])["verdict"] == "paused"
    assert "earlier copy" in team.admin.get("/pause")["pause"]["reason"]
    resume(team)
    assert run.ask("pay", seen=[mark])["rules"] == [MAY_HAVE_RUN]
    reconcile(team)
    assert run.ask("ship", seen=[mark])["verdict"] == "go"


def test_no_agent_can_make_up_a_mark_and_a_true_one_changes_nothing(team, forgotten, ledger):
    run, mark = forgotten
    forged = signing.Signer(key="guessed", salt="agentpause.seen").sign(mark.rpartition(":")[0])
    true = run.act(ledger, "email", seen=[forged])["seen"]
    run.post("finish", outcome="completed")
    team.portal.command("audit", "erase", run.id, "--reason", "The customer asked")
    assert team.agent.open().ask("email", seen=[true])["verdict"] == "go"


def test_a_kept_checkpoint_that_is_ahead_of_the_log_does_the_same_once(team, tmp_path):
    run = team.agent.open()
    with transaction.atomic():
        run.ask("pay")
        (kept := tmp_path / "kept").write_text(team.portal.command("audit", "checkpoint"), "utf-8")
        transaction.set_rollback(True)
    with pytest.raises(Exception, match=r"rolled back.*Every agent is now paused"):
        team.portal.command("audit", "verify", "--checkpoint", str(kept))
    resume(team)
    with pytest.raises(Exception, match="FAILED"):
        team.portal.command("audit", "verify", "--checkpoint", str(kept))
    assert run.ask("pay")["rules"] == [MAY_HAVE_RUN]
