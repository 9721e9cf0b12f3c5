"""Dormancy and silence, with the real worker, a mail server and a webhook receiver.

The tests wait on the receivers and leave the portal alone, so it is the worker that meets each deadline.
"""

import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial

import pytest

from tests.support.portal import Portal, eventually, together
from tests.support.processes import children_of, is_running
from tests.support.receivers import http_receiver, mail_server
from tests.support.team import REFUND, Team


@pytest.fixture(scope="module")
def mailbox():
    with mail_server() as mailbox:
        yield mailbox


@pytest.fixture
def receiver():
    with http_receiver() as receiver:
        yield receiver


def notifying(portal, mailbox):
    portal.env |= {
        "AGENTPAUSE_EMAIL_URL": f"smtp://127.0.0.1:{mailbox.port}",
        "AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES": "true",
    }
    return portal


@pytest.fixture(scope="module")
def notifying_portal(tmp_path_factory, mailbox):
    portal = notifying(Portal(tmp_path_factory.mktemp("notifying")), mailbox)
    yield portal.start()
    portal.close()
    assert "Traceback" not in portal.log


@pytest.fixture
def team(notifying_portal, receiver):
    team = Team(notifying_portal)
    team.configure(notify=[receiver.destination])
    return team


def alarms(receiver, run):
    return [
        hook["data"]["kind"]
        for hook in receiver.verified()
        if hook["data"].get("kind") and hook["data"]["run"] == run.id
    ]


@pytest.mark.slow
def test_waiting_dormant_and_lost_differ_and_only_oversleeping_raises_an_alarm(team, receiver, mailbox):
    contact = team.name("outsider")
    waiting, dormant, overslept, crashed = (team.agent.open(heartbeat_seconds=1) for _ in range(4))
    waiting.ask("refund", REFUND)
    dormant.sleep(contact)
    overslept.sleep(contact, max_seconds=1)

    eventually(lambda: alarms(receiver, overslept) and alarms(receiver, crashed))
    eventually(lambda: mailbox.subjects_for(contact))
    seen = [
        (run.status, run.read()["liveness"], alarms(receiver, run)) for run in (waiting, dormant, overslept, crashed)
    ]
    assert seen == [("waiting", "ok", []), ("dormant", "ok", []), *[("running", "lost", ["lost"])] * 2]
    assert mailbox.subjects_for(contact) == [f"{team.agent.name} has gone silent"]


def test_a_spent_shared_budget_escalates_in_every_run_even_when_they_ask_together(team, receiver):
    team.configure(dormancy={"max_count": 2, "per": "24h"})
    runs = [team.agent.open() for _ in range(6)]
    verdicts = together(*[partial(run.sleep, team.name("owner")) for run in runs])
    assert Counter(verdict["verdict"] for verdict in verdicts) == {"dormant": 2, "escalated": 4}

    fresh = team.agent.open()
    assert [fresh.sleep(team.name("owner"))["verdict"] for _ in range(2)] == ["escalated"] * 2
    assert eventually(lambda: alarms(receiver, fresh)) == ["budget_spent"]


def test_an_agent_with_no_memory_rebuilds_itself_and_a_failed_credential_reaches_a_person(team, mailbox):
    run = team.agent.open(task="support", credentials=["payments"])
    promise = {"what": "Reply to the customer", "due": None, "delegate": team.name("backup")}
    run.release(run.sleep(team.name("owner"), max_seconds=1, notes={"draft": "Dear"}, obligations=[promise])["seq"])
    assert eventually(lambda: mailbox.subjects_for(team.name("backup")))

    claimed = team.agent.claim(tasks=["support"], wait=60)
    [sleep] = team.agent.get(f"/runs/{claimed['id']}/sleeps")["results"]
    assert (sleep["woken_by"], sleep["notes"], sleep["obligations"]) == ("timer", {"draft": "Dear"}, [promise])

    due = run.ask("email")
    assert (due["verdict"], due["credentials"]) == ("recheck", ["payments"])
    run.post("recheck", seq=due["seq"], credentials={"payments": False})
    eventually(
        lambda: f"{team.agent.name} has a credential that no longer works" in mailbox.subjects_for(team.name("owner"))
    )
    assert run.ask("email")["verdict"] == "paused"


@pytest.mark.slow
def test_when_nobody_answers_the_backup_is_told_and_the_request_expires(team, mailbox):
    team.configure(escalation={"after": 1, "expire": 8})
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    run.release(held["seq"])

    assert eventually(lambda: mailbox.subjects_for(team.name("backup")))[0].endswith("is still waiting for a decision")
    assert team.agent.claim(wait=60)["id"] == run.id
    assert [entry["actor"]["kind"] for entry in run.journal() if entry["type"] == "approval.expired"] == ["system"]
    team.owner.decide(held, "approve", 409)
    assert run.ask("refund", REFUND)["by"] == "system"


@pytest.mark.slow
def test_deadlines_and_other_notifications_go_on_while_receivers_hang(team, receiver, mailbox):
    receiver.answers = ["hang"] * 100
    for count in (1, 2, 3):
        held = team.agent.open().ask("refund", REFUND)
        eventually(
            lambda count=count: len(set(receiver.ids())) == len(mailbox.subjects_for(team.name("owner"))) == count
        )
        team.owner.decide(held, "deny")  # or the next email would wait for a summary

    sleeper = team.agent.open()
    sleeper.release(sleeper.sleep(team.name("owner"), max_seconds=1)["seq"])
    assert team.agent.claim(wait=60)["id"] == sleeper.id


@contextmanager
def worker(portal):
    """It ends as in a crash: every one of its processes is killed."""
    process = subprocess.Popen([sys.executable, "-m", "agentpause", "worker"], env=portal.env)
    try:
        yield process
    finally:
        for pid in [process.pid, *children_of(process.pid)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


@pytest.mark.needs("ps")
@pytest.mark.slow
def test_a_worker_that_is_killed_leaves_no_process_behind(own_portal):
    with worker(own_portal) as process:
        cluster = eventually(lambda: len(found := children_of(process.pid)) >= 11 and found, 90)
        process.kill()
        eventually(lambda: not any(map(is_running, cluster)))


@pytest.mark.needs("ps")
@pytest.mark.slow
def test_after_downtime_two_workers_send_each_escalation_once_and_a_killed_one_loses_none(tmp_path, mailbox, receiver):
    portal = notifying(Portal(tmp_path, "--no-worker"), mailbox)
    try:
        team = Team(portal.start())
        team.configure(notify=[receiver.destination])

        receiver.answers = ["hang"]
        team.agent.open().ask("deploy", lease_seconds=1)
        with worker(portal):
            eventually(lambda: receiver.requests, 60)
        [cut_short] = receiver.ids()

        runs = [team.agent.open() for _ in range(10)]
        for run in runs:
            run.ask("deploy", lease_seconds=1)
        with worker(portal), worker(portal):
            eventually(lambda: len(set(receiver.ids())) == 11 and receiver.ids().count(cut_short) == 2, 90)
        assert [alarms(receiver, run) for run in runs] == [["unknown_outcome"]] * 10
        assert {run.types().count("lease.lapsed") for run in runs} == {1}
    finally:
        portal.close()
