import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from agentpause.management.tailing import Arrivals
from audit import sealing
from audit.models import Entry, Unsealed
from tests.support.team import REFUND


@contextmanager
def started(portal, *arguments):
    with subprocess.Popen(
        [sys.executable, "-m", "agentpause", *arguments],
        env=portal.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a job in the background ignores it
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_each_entry_arrives_once_whenever_it_is_sealed_and_however_late_it_commits(team):
    run = team.agent.open()
    arrivals = Arrivals()

    def write(key):
        run.post("memos", key=key, value=1)
        return Entry.objects.latest("id").id

    late = write("late")
    Unsealed.objects.filter(entry=late).delete()  # as if it had its id, and had not committed
    early = write("early")
    assert arrivals.take() == [early]
    Unsealed.objects.create(entry_id=late)
    sealing.seal()
    assert (arrivals.take(), arrivals.take()) == ([late], [])


def test_an_operator_follows_a_waiting_agent_and_wakes_it_with_a_decision(live_team, tmp_path):
    portal, run = live_team.portal, live_team.agent.open()
    waiting = run.ask("refund", REFUND)
    (file := tmp_path / "token").write_text(live_team.owner.token)
    with (
        started(portal, "runs", "tail", run.id[:8], "--json") as journal,
        started(portal, "runs", "tail", "--agent", live_team.agent.name, "--last", "1") as sentences,
        started(portal, "approvals", "tail", "--run", run.id) as approvals,
        ThreadPoolExecutor() as pool,
    ):
        assert f"{waiting['approval'][:8]}  pending: " in approvals.stdout.readline()
        assert run.id[:8] in sentences.stdout.readline()
        first = journal.stdout.readline()

        woken = pool.submit(run.read, after=run.read()["seq"], wait=60)
        portal.command(
            "approvals", "decide", waiting["approval"], "approve", "--reason", "OK", "--token-file", str(file)
        )
        assert woken.result()["status"] == "running"
        assert f"approved by {live_team.owner.name}" in approvals.stdout.readline()
        approved = next(line for line in sentences.stdout if f"{live_team.owner.name} approved" in line)
        assert 'approved refund (order: "ORD-3300", amount: 180). Reason: “OK”' in approved

        run.act([], "refund", REFUND)
        run.post("finish", outcome="completed")
        assert [json.loads(line)["type"] for line in (first, *journal.stdout)] == run.types()
        approvals.stdout.close()
        sentences.send_signal(signal.SIGINT)
        ends = [(process.wait(60), process.stderr.read()) for process in (journal, sentences, approvals)]
        assert ends == [(0, ""), (130, ""), (141, "")]
