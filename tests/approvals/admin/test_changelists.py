"""What every list has from Django's admin, and what it must not have."""

import re

import pytest
from django.apps import apps
from django.contrib import admin
from django.utils import timezone
from django_q.models import Task

from approvals import tasks
from approvals.admin.urls import urlpatterns  # noqa: F401  (registers the lists)
from approvals.templatetags.portal import icon
from tests.support.portal import ROOT
from tests.support.team import REFUND

LISTS = [admin.site.get_model_admin(model) for model in apps.get_models() if admin.site.is_registered(model)]
TRANSFER = {"name": "transfer", "tools": ["debit", "credit"], "reason": "Money in flight"}


@pytest.fixture
def busy(team):
    team.set_person("owner", roles=["approver", "administrator"])
    run = team.agent.open(
        intent="Refund the MARKED order", pause_points=["refund"], prohibited_interruptions=[TRANSFER]
    )
    run.report("email", run.ask("email"), "unknown")
    run.ask("refund", REFUND)
    team.agent.open().sleep(team.name("backup"))
    team.grant(tool="ship")
    tasks.enqueue_due()
    failure = "Traceback\nKeyError: an agent's secret"
    Task.objects.create(
        id="1",
        name="t",
        func="tasks.sweep",
        success=False,
        result=failure,
        started=timezone.now(),
        stopped=timezone.now(),
    )
    return run


def test_each_has_rows_sorts_by_every_column_and_refuses_other_lookups(visit, busy):
    owner = visit("owner")
    assert len(LISTS) == 15
    for one in LISTS:
        assert 'id="result_list"' in owner.get(one.path).html, one.path
        for column in range(len(one.list_display)):
            assert owner.get(one.path, o=f"-{column}", q="%\\'").status == 200
        lookup = {f"{one.opts.fields[-1].name}__startswith": "a"}
        assert owner.client.get(f"/admin/{one.path}", lookup).status_code == 400, one.path
        if dated := one.date_hierarchy:
            years = [owner.get(one.path, **{f"{dated}__year": year}) for year in (timezone.now().year, 1999, 9999)]
            assert ['id="result_list"' in page.html for page in years] == [True, False, True]
    failed = owner.get("tasks/failed/").text
    assert ("KeyError" in failed, "secret" in failed) == (True, False)


def test_a_run_is_found_by_its_intent_or_its_short_id_and_only_by_those_who_may_see_it(team, visit, busy):
    for sought in ("marked", busy.id[:8]):
        found = [link for link in visit("owner").get("runs/", q=sought).links if link.count("/") == 2]
        assert [link for link in found if link.startswith("runs/")] == [f"runs/{busy.id}/"]
    for path in (
        "runs/",
        "steps/",
        "sleeps/",
        "pause-points/",
        "prohibited-interruptions/",
        "approvals/",
        "escalations/",
    ):
        assert "Nothing here yet" in visit("outsider").get(path).text


def test_what_people_really_type_is_understood_or_asked_about(team, visit):
    form = visit("admin").get(f"agents/{team.agent.name}/edit/")
    assert "Add the unit" in form.send(escalation__expire="24", reason="r").text
    assert "looks like several tools" in form.send(tools="refund lookup_order", reason="r").text
    adding = visit("admin").get("agents/-/add/")
    assert "more than case" in adding.send(name=team.agent.name.upper(), owner=team.owner.name, reason="r").text
    run = team.agent.open()
    run.sleep(team.name("backup"), signal="replied")
    visit("owner").run(run, "signal/").send(name="replied ", reason="r")
    assert run.status == "running"


def test_every_icon_that_a_template_names_exists():
    used = re.findall(
        r'icon(?: |_name=)"([^"]+)"', "".join(page.read_text() for page in ROOT.glob("templates/**/*.html"))
    )
    assert all(icon(name).startswith("<svg") for name in {*used, *(one.icon for one in LISTS)})
