"""Writes that share a commit on SQLite: no answer may claim what the commit did not keep."""

import pytest
from django.http import HttpResponse

from approvals import models
from approvals.access import OWN_AGENT, Caller
from approvals.api import problems
from approvals.api.threads import together
from approvals.commands import runs
from approvals.commands.write import write_run
from approvals.domain import events
from approvals.domain.refusals import Refusal
from audit.format import Actor
from audit.models import Entry
from tests.support.portal import together as at_once
from tests.support.team import Team

pytestmark = pytest.mark.one_database


@pytest.fixture
def remember(team):
    """Makes views that store a memo, and answer with a status as the API's do."""
    run, caller = team.agent.open(), Caller(Actor("agent", team.agent.name))

    def view_for(key, run_id=run.id, then=None):
        def rule(ctx, run):
            ctx.record(run, events.MemoStored(key, 1))

        def view():
            try:
                write_run(caller, run_id, OWN_AGENT, rule, lock=then) if then else runs.remember(caller, run_id, key, 1)
            except Refusal as refusal:
                return problems.from_exception(refusal, {})
            except Exception:
                return HttpResponse(status=500)
            return HttpResponse()

        return view

    return view_for


def outcome(views):
    statuses = [response.status_code for response in together(views)]
    keys = list(models.Memo.objects.order_by("seq").values_list("key", flat=True))
    assert Entry.objects.filter(type="memo.stored").count() == len(keys)
    return statuses, keys


def test_a_refusal_leaves_the_others_of_its_group_alone(remember):
    assert outcome([remember("a"), remember("b", "no-such-run"), remember("c")]) == ([200, 404, 200], ["a", "c"])


def test_a_write_that_fails_halfway_keeps_nothing_and_costs_the_others_nothing(remember):
    def write_and_fail():
        models.Run.objects.update(worker="half done")
        raise RuntimeError

    assert outcome([remember("a"), remember("b", then=write_and_fail), remember("c")]) == ([200, 500, 200], ["a", "c"])
    assert not models.Run.objects.filter(worker="half done").exists()


def test_writes_that_share_a_commit_see_each_other(live_team):
    run = live_team.agent.open()
    answers = at_once(*(lambda n=n: run.post("memos", key=f"m{n % 10}", value=n) for n in range(40)))
    stored = {memo["key"]: memo["value"] for memo in live_team.agent.get(f"/runs/{run.id}/memos")["results"]}
    assert len(stored) == 10
    assert all(stored[answer["key"]] == answer["value"] for answer in answers)


FILL_UP = """
from django.db import connection
from approvals import models
from approvals.api.threads import together
from tests.support.in_process import send

def view(key, size):
    body, headers = {"key": key, "value": "x" * size}, {"Authorization": "Bearer %(token)s", "Host": "localhost"}
    return lambda: send("POST", "/api/v1/runs/%(run)s/memos", json=body, headers=headers)

cursor = connection.cursor()
(pages,) = cursor.execute("PRAGMA page_count").fetchone()
cursor.execute(f"PRAGMA max_page_count = {pages + 20}")
print([answer.status_code for answer in together([view("a", 1), view("b", 10**6), view("c", 1)])])
print(sorted(models.Memo.objects.values_list("key", flat=True)))
"""


@pytest.mark.slow
def test_when_sqlite_is_full_only_what_was_kept_is_acknowledged(own_portal):
    """SQLite may then roll the whole transaction back by itself."""
    run = Team(own_portal.start()).agent.open()
    own_portal.stop()
    filled = own_portal.run("shell", "-v", "0", "-c", FILL_UP % {"token": run.agent.token, "run": run.id})
    assert filled.stdout.splitlines() == ["[200, 503, 200]", "['a', 'c']"], filled.stderr
