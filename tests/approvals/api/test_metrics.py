"""/metrics. tests/approvals/access has who may read it."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import models, tasks
from approvals.api.monitoring import Figures
from approvals.commands import outbox
from tests.support.metrics import scrape
from tests.support.portal import ROOT
from tests.support.team import REFUND


@pytest.fixture
def figures(team):
    scraper = team.caller("person", "auditor", "--scope", "read")
    return lambda *names: list(map(scrape(team.portal, scraper).__getitem__, names))


def about(*values):
    return pytest.approx(values, abs=30)  # the clock also ticks by itself


def test_approvals_are_counted_while_they_wait_and_for_an_hour_after_a_decision(team, figures, clock):
    slow, _ = (team.agent.open().ask("refund", REFUND) for _ in range(2))
    clock(2000)
    quick = team.agent.open().ask("refund", REFUND)
    assert figures("approvals_pending", "runs waiting", "runs running") == [3, 3, 0]
    assert figures("approvals_oldest_pending_seconds") == about(2000)

    team.owner.decide(slow, "approve")
    team.owner.decide(quick, "deny")
    buckets = [f"time_to_decide_seconds_bucket {most}" for most in ("60.0", "1800.0", "3600.0", "+Inf")]
    assert figures("approvals_pending", *buckets) == [1, 1, 1, 2, 2]
    assert figures("time_to_decide_seconds_gsum") == about(2000)
    clock(3601)
    assert figures(*buckets) == [0, 0, 0, 0]


def test_work_that_no_worker_does_shows_as_lag_until_one_does_it(team, figures, clock):
    team.agent.open().sleep(team.name("backup"), max_seconds=100)
    team.agent.open().ask("refund", REFUND)
    clock(200)
    assert figures("deadlines_overdue", "worker_last_seen_timestamp_seconds") == [1, 0]
    assert figures("outbox_pending") == [models.Delivery.objects.count()] != [0]
    lags = ("deadlines_lag_seconds", "outbox_lag_seconds", "sealing_lag_seconds")
    assert figures(*lags) == about(100, 200, 200)

    for task in (tasks.sweep, tasks.deliver, tasks.seal):
        task()
    assert figures("deadlines_overdue", "outbox_pending", "unsealed_entries", *lags) == [0] * 6
    assert figures("worker_last_seen_timestamp_seconds") == [models.WorkerPulse.last().timestamp()]


@pytest.mark.parametrize(("final", "expected"), [(False, [1, 0]), (True, [0, 1])])
def test_a_failed_notification_is_counted(team, figures, final, expected):
    team.agent.open().ask("refund", REFUND)
    outbox.note_failed(outbox.take(1)[0], "It answered 500.", final=final, disable=False, wait=timedelta())
    assert figures("outbox_failures retrying", "outbox_failures given_up") == expected


def test_an_unknown_outcome_is_counted_until_it_is_settled_even_if_acknowledged(team, figures):
    run = team.agent.open()
    granted = run.ask("email")
    run.report("email", granted, "unknown")
    assert figures("unknown_outcomes", "escalations_open") == [1, 1]
    team.owner.post(f"/escalations/{run.escalations()[0]['id']}/acknowledge", reason="Looking")
    assert figures("unknown_outcomes", "escalations_open") == [1, 0]
    team.owner.control(run, "settle", key="email", attempt=granted["attempt"], outcome="done")
    team.admin.post("/pause", reason="A drill")
    assert figures("unknown_outcomes", "paused") == [0, 1]


@pytest.mark.one_database
def test_no_query_reads_a_table_that_grows_with_every_step(db):
    with CaptureQueriesContext(connection) as queries:
        list(Figures().collect())
    plans = [row[-1] for query in queries for row in connection.cursor().execute(f"EXPLAIN QUERY PLAN {query['sql']}")]
    scans = [plan for plan in plans if re.match(r"SCAN (audit_entry|approvals_(step|run|approval|delivery))$", plan)]
    assert (len(plans) > 10, scans) == (True, [])


@pytest.mark.one_database
def test_a_process_counts_its_requests_under_labels_that_no_caller_chooses(live_team):
    before = scrape(live_team.portal, live_team.auditor)
    live_team.agent.open(intent="PLANTED").ask("PLANTED")
    live_team.agent.get("/PLANTED", 404)
    live_team.portal.send("GET", "/PLANTED")
    after = scrape(live_team.portal, live_team.auditor)
    for name in ("http_requests_total api 404", "http_requests_total page 404"):
        assert after[name] - before.get(name, 0) == 1
    assert after["http_request_duration_seconds_count api"] >= 3
    assert [name for name in after if "PLANTED" in name or live_team.agent.name in name] == []

    named = (ROOT / "docs" / "operators/monitoring.md").read_text() + (ROOT / "deploy" / "alerts.yaml").read_text()
    served = {re.sub("_bucket$", "", name.split()[0]) for name in after} | {name.split()[0] for name in after}
    assert set(re.findall(r"\bagentpause_(\w+)", named)) - served == set()
