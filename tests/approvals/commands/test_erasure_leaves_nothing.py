"""A marker is planted in every field of some runs, and after their erasure it is found nowhere."""

import pytest
from django.db import connection

from approvals import models, tasks
from audit import export
from tests.approvals.admin.visitor import Visitor
from tests.support.planting import Planter, misbehave
from tests.support.team import REFUND

MARKER = "marker5807"


def tables_holding(text):
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            if text in str(cursor.fetchall()):
                yield table


def erase_all(team):
    for run in team.admin.get("/runs")["results"]:
        if run["parent"] is None:
            team.admin.request("POST", f"/runs/{run['id']}/abort", {"reason": "Enough", "force": True})
    for step in models.Step.objects.filter(state__in=("unknown", "in_flight")):
        team.agent.post(f"/runs/{step.run_id}/results", key=step.key, attempt=step.attempt, outcome="not_run")
    for run_id in models.Run.objects.filter(parent=None).values_list("id", flat=True):
        team.portal.command("audit", "erase", run_id, "--reason", "The customer asked")


def test_nothing_of_an_erased_run_is_on_a_page_in_an_export_or_in_a_table(team, tmp_path):
    total = {"name": "all", "then": "ask", "total": {"by": "tool", "per": "1d", "over": 99}}
    team.configure(notify=[{"email": "desk@example.com", "arguments": True}])
    team.set_rules(total, {"name": "held", "tool": "pay*", "then": "ask"})
    team.set_person("owner", roles=["approver", "administrator"])
    misbehave(team, Planter(MARKER))
    owner, run = Visitor(team.owner.name), team.agent.open()
    call = f"pay_{MARKER}", {MARKER: MARKER}
    grant = owner.allow_similar(run.ask(*call, once="agent")["approval"])
    run.act([], *call, once="agent")
    tasks.deliver()
    assert (MARKER in grant.text, "approvals_grant" in tables_holding(MARKER)) == (True, True)

    erase_all(team)
    assert list(tables_holding(MARKER)) == []
    assert [page.path for page in owner.crawl(grant.path) if MARKER in page.html or page.status >= 500] == []
    (exported := tmp_path / "log").write_bytes(b"".join(export.log()))
    assert MARKER not in exported.read_text()
    key = team.portal.command("audit", "key").strip()
    for file in ((), (str(exported),)):
        assert "Standing grants that were erased: 1" in team.portal.command("audit", "verify", *file, "--key", key)
    assert team.agent.open().ask(*call, key="again")["verdict"] == "wait"


@pytest.mark.parametrize(("key", "is_erased"), [("1798761600-" + "a" * 32, True), ("by hand", False)])
def test_a_grant_that_the_first_release_made_on_a_page_is_known_by_its_key(team, key, is_erased):
    team.agent.open().ask("refund", REFUND)
    grant = team.grant(key=key, when='args.order == "ORD-3300"')
    erase_all(team)
    assert ("ORD-3300" not in str(team.owner.get(f"/grants/{grant['id']}"))) == is_erased
