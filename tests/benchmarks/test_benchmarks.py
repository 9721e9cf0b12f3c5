"""The benchmark still runs, and its arithmetic is right. No speed is asserted."""

from contextlib import contextmanager

import pytest

from approvals.domain.records import Quotas
from benchmarks import report
from benchmarks.__main__ import ROWS, measures
from benchmarks.backstage import CONFIG
from benchmarks.databases import Database
from benchmarks.findings import Finding, Invalid, Sample, Target, in_turns
from benchmarks.rows.throughput import done_by
from benchmarks.sizes import Sizes
from benchmarks.stage import OURS, SQLITE, Stage, staged
from benchmarks.systems.base import System

pytestmark = [pytest.mark.one_database, pytest.mark.slow]

TINY = Sizes(
    repetitions=1,
    lead_in_seconds=0.02,
    window_seconds=0.1,
    few_agents=2,
    many_agents=3,
    timings=1,
    timed_steps=2,
    steps=3,
    waiters=4,
    poll_seconds=1,
    trees=(2, 12),
    runs=(1, 400),
)


def test_every_row_measures_the_portal(monkeypatch):
    with staged(SQLITE, [OURS], TINY) as stage:
        # One portal, with copies in it, plays every part: starting five would take most of a minute.
        portal, _ = started = stage.large_portal
        monkeypatch.setattr(Stage, "serving", contextmanager(lambda *_, **__: (yield started)))
        assert portal.database.value("SELECT count(*) FROM approvals_run") == 400
        assert portal.database.value("SELECT count(*) FROM audit_entry") > 400 * 10
        assert portal.database.value("SELECT sum(seq) FROM approvals_run") == portal.database.value(
            "SELECT count(*) FROM audit_entry JOIN approvals_run r ON stream = 'run:' || r.id"
        )

        findings = [finding for _, measure in measures(stage, ROWS) for finding in measure]

        with pytest.raises(Invalid, match="did 5 memos, but its database has 0"):
            stage.host(OURS).call(System.require_stored, "no-such-run", "memos", 5)
    text = report.markdown({}, {"Here": findings})
    assert len(findings) == 24
    for finding in findings:
        with_peers = OURS in finding.series
        assert all(finding.series[name] for name in ([OURS] if with_peers else finding.series)), finding.measure
        assert (finding.met is None) == with_peers
        assert finding.measure in text


def test_the_full_size_is_within_the_agents_quotas():
    quotas = Quotas(**CONFIG["agents"][0]["quotas"])
    assert Sizes().waiters <= min(quotas.pending_approvals, quotas.open_runs)


class TestArithmetic:
    @pytest.mark.parametrize(("ours", "ending"), [(300, "1.50x | {} | met |"), (298, "1.49x | {} | **missed** |")])
    def test_the_median_is_held_against_the_better_peer(self, ours, ending):
        series = {"us": [Sample(1), Sample(ours), Sample(900)], "slow": [Sample(100)], "fast": [Sample(200)]}
        finding = Finding("Memos", series, Target("us", ("slow", "fast"), "at least", 1.5))
        row = report.markdown({}, {"Here": [finding]}).splitlines()[-1]
        assert row == f"| Memos | {ours} (1 to 900) | 100 | 200 | " + ending.format("us: at least 1.5x the better peer")

    def test_an_operation_under_way_counts_in_part(self):
        assert [done_by([10, 12, 16], moment) for moment in (9, 10, 11, 12, 15, 16, 20)] == [0, 0, 0.5, 1, 1.75, 2, 2]

    def test_another_system_goes_first_in_each_repetition(self):
        assert "".join(in_turns("abc", 3)) == "abcbcacab"

    def test_commits_that_do_not_wait_for_the_disk_are_refused(self, tmp_path):
        answers = {"PRAGMA journal_mode": "wal", "PRAGMA synchronous": 1}
        with pytest.raises(Invalid, match="not durable: PRAGMA synchronous gives 1"):
            Database(tmp_path / "file").require_durable("A peer", answers.get)
