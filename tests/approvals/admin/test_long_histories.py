"""Pages cost the same however much has happened."""

from datetime import UTC, datetime

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import models
from approvals.domain.events import StepProposed
from approvals.domain.fold import fold
from approvals.domain.records import Step
from approvals.models.replay import replay
from approvals.models.store import stored_state
from approvals.selectors import freezes, visible_history
from audit.models import Entry
from tests.approvals.admin.test_run import runs_on
from tests.support.team import REFUND

QUERIES = {
    "owner": {"": 34, "inbox/": 15, "runs/": 12, "approvals/": 14, "run": 29},
    "admin": {"": 27, "inbox/": 6, "runs/": 12, "approvals/": 14, "run": 33},
}


@pytest.fixture
def no_deadline_passes():
    with time_machine.travel(datetime.now(UTC), tick=False):
        yield


@pytest.mark.usefixtures("no_deadline_passes")
def test_each_page_takes_a_fixed_number_of_queries(team, visit, monkeypatch):
    visitors, shown = {who: visit(who) for who in QUERIES}, team.agent.open()

    def add_runs():
        ended = team.agent.open()
        team.owner.decide(ended.ask("refund", REFUND), "deny")
        ended.post("finish", outcome="completed")
        waiting = shown.child()
        waiting.report("email", waiting.ask("email"), "unknown")
        waiting.ask("refund", REFUND)
        team.agent.open().sleep(team.name("owner"))
        team.agent.control(team.agent.open(), "pause")

    def queries(who, path):
        with CaptureQueriesContext(connection) as captured:
            assert visitors[who].get(f"runs/{shown.id}/" if path == "run" else path).status == 200
        return len(captured)

    # The second size is past each of these.
    monkeypatch.setattr(visible_history, "_FEW", 8)
    monkeypatch.setattr("approvals.admin.inbox._ROWS", 1)
    monkeypatch.setattr("approvals.admin.changelists.ReadOnlyAdmin.list_per_page", 5)
    for _ in range(2):
        add_runs()
        assert {who: {path: queries(who, path) for path in paths} for who, paths in QUERIES.items()} == QUERIES


@pytest.mark.parametrize("few", [0, 500])
def test_the_list_of_runs_is_paged_and_filtered_without_a_full_count(team, visit, monkeypatch, few):
    monkeypatch.setattr(visible_history, "_FEW", few)
    monkeypatch.setattr("approvals.admin.runs.RunAdmin.list_per_page", 2)
    helper = team.subagent()
    runs = [team.agent.open(), team.agent.open()]
    runs.append(runs[0].child(helper))
    helper.open()
    runs[1].post("finish", outcome="completed")
    owner = visit("owner")
    first, second = owner.get("runs/"), owner.get("runs/", p=2)
    assert (runs_on(first), runs_on(second)) == ({runs[2].id, runs[1].id}, {runs[0].id})
    assert ("?p=2" in first.links, "?p=1" in second.links, "?p=3" in second.links) == (True, True, False)
    assert runs_on(owner.get("runs/", p=3)) == runs_on(owner.get("runs/", p="9" * 30)) == runs_on(first)
    for status, agent, run in (("completed", "bot", 1), ("running", "bot", 0), ("running", "helper", 2)):
        assert runs_on(owner.get("runs/", status=status, agent=team.name(agent))) == {runs[run].id}


def test_a_freeze_folds_only_the_steps_that_it_shows_and_agrees_with_the_whole_fold(team, ledger, clock, monkeypatch):
    run, undo = team.agent.open(), {"tool": "cancel", "args": {}}
    team.owner.decide(run.ask("refund", REFUND), "approve")
    run.act(ledger, "refund", REFUND)
    late = run.ask("late", lease_seconds=1)
    clock(2)
    run.report("late", late)
    doubt = run.ask("doubt")
    run.report("doubt", doubt, "unknown")
    for number in range(8):
        run.act(ledger, "book", key=f"book{number}", undo=undo if number == 1 else None)
    team.owner.control(run, "pause")
    run.ask("pay")
    team.owner.control(run, "undo")
    run.act(ledger, "cancel", key="undo:book1")
    seq = run.read()["seq"]
    team.owner.post(f"/runs/{run.id}/settle", key="doubt", attempt=doubt["attempt"], outcome="done", reason="Checked")

    whole = replay(f"run:{run.id}", until=seq)
    entry, steps = Entry.objects.get(stream=f"run:{run.id}", seq=seq), models.Step.objects.filter(run=run.id)
    folded = []
    monkeypatch.setattr(freezes, "fold", lambda state, draft: (folded.append(draft.data), fold(state, draft)))
    _, progress, [(shown, _)] = freezes.at_freeze(stored_state().run(run.id), entry, steps, [(run.id, "book0")])
    kept = {event.key for event in folded if isinstance(event, StepProposed)}
    assert kept == {"doubt", "undo:book1", *(f"book{number}" for number in range(8) if number != 2)}
    assert [step for step in (shown, *progress.done, *progress.open) if step != whole.get(Step, *step.identity)] == []
    assert (progress.done_count, progress.done[-1].key, [s.key for s in progress.open]) == (11, "undo:book1", ["doubt"])


def test_a_long_undo_is_listed_a_page_at_a_time(team, visit, ledger, monkeypatch):
    monkeypatch.setattr("approvals.templatetags.portal._ROWS", 2)
    run = team.agent.open()
    for number in range(3):
        run.act(ledger, f"book{number}", undo={"tool": f"cancel{number}", "args": {}})
    team.owner.control(run, "abort")
    first, second = visit("owner").run(run, "undo/"), visit("owner").run(run, "undo/", queue=2)
    assert [[f"cancel{n}" in page.text for n in (2, 1, 0)] for page in (first, second)] == [[1, 1, 0], [0, 0, 1]]
    assert "1 to 2 of 3" in first.text
    first.send(reason="Cancelled")
    assert len(run.read()["undo_queue"]) == 3


@pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL compiles queries.")
def test_no_query_waits_to_be_compiled(db):
    with connection.cursor() as cursor:
        assert cursor.execute("SHOW jit").fetchone() == ("off",)
