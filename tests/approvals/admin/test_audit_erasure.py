import pytest

from approvals import models
from tests.support.team import REFUND


@pytest.fixture
def run(team):
    run = team.agent.open(intent="Refund Mrs Private")
    team.owner.decide(run.ask("refund", REFUND), "deny")
    run.child(intent="Look her up").post("finish", outcome="completed")
    return run


def test_an_administrator_erases_an_ended_run_after_confirming(team, visit, run):
    admin, auditor = visit("admin"), visit("auditor")
    assert "It cannot be erased now. The run has not ended" in admin.run(run).text
    assert "has not ended" in admin.run(run, "erase/").send(understood="on", reason="Asked").text
    run.post("finish", outcome="completed")
    assert [f"runs/{run.id}/erase/" in visit(who).run(run).links for who in ("admin", "auditor")] == [True, False]
    for who in ("auditor", "owner"):
        assert visit(who).post(f"runs/{run.id}/erase/", understood="on", reason="Asked").status == 403

    page = admin.run(run, "erase/")
    assert all(words in page.text for words in ("for good", "Look her up", "What stays", "reason is never erased"))
    assert "Tick this" in page.send(reason="Request 41").text
    assert "Pick a reason" in page.send(understood="on").text
    assert models.Run.objects.count() == 2

    log = page.send(understood="on", reason="Request 41")
    assert f"{team.name('owner')} recorded approval.denied, and its data was erased." in log.text
    assert (models.Run.objects.count(), "Private" in log.text) == (0, False)
    assert {auditor.get(link).status for link in log.links if link.startswith("audit/entries/")} == {200}
    assert "its data was erased" in auditor.get("audit/", q="approval.denied").text
    for below in ("", "entries/1/", "erase/"):
        gone = auditor.run(run, below)
        assert (gone.status, "This run was erased" in gone.text, "Request 41" in gone.text) == (410, True, True)
    assert [visit("owner").run(run, below).status for below in ("", "receipt/")] == [404, 404]
    assert "A receipt for this erased run" in auditor.run(run, "receipt/").text


def test_a_hold_is_placed_blocks_erasure_and_is_lifted(team, visit, run):
    run.post("finish", outcome="completed")
    team.portal.apply('{"audit": {"retention": "30d"}}')
    admin, auditor = visit("admin"), visit("auditor")
    form = admin.get("audit/holds/place/", run=run.id)
    assert "There is no run with the id" in form.send(run="nothing", reason="Case 14").text
    assert "Leave this empty" in form.send(subject="portal:all", reason="Case 14").text
    assert auditor.post("audit/holds/place/", subject="portal:all", reason="Case 14").status == 403
    assert not models.LegalHold.objects.exists()

    [lift] = [link for link in form.send(run=run.id[:8], reason="Case 14").links if link.endswith("/lift/")]
    assert "covers this run: Case 14" in admin.run(run).text
    assert "Case 14" not in visit("owner").run(run).text
    read = auditor.get("audit/holds/")
    assert all(words in read.text for words in ("erased 30 days after", f"the run {run.id}", "Only an administrator"))
    assert auditor.post(lift, reason="Closed").status == 403

    assert "then erased for good" in admin.get(lift).text
    assert "lifted on" in admin.get(lift).send(reason="Closed").text
    assert f"runs/{run.id}/erase/" in admin.run(run).links
    agents = admin.get("audit/holds/place/").send(subject=f"agent:{team.name('bot')}", reason="Case 15")
    assert f"On the runs of {team.name('bot')}" in agents.text
