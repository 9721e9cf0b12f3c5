"""Who may take evidence out, and that the log says who did."""

import pytest

from approvals.access import Caller
from approvals.commands import erasure, evidence
from approvals.domain.refusals import Forbidden, NotFound
from audit.format import Actor
from audit.models import Entry
from tests.audit.kit import verify

pytestmark = pytest.mark.one_database
FOR_READERS = [
    evidence.export,
    evidence.checkpoint,
    evidence.verifier_key,
    evidence.status,
    evidence.request_verification,
    lambda caller: evidence.note_report(caller, {"agent": "bot"}),
]


def taken():
    return [(e.actor_name, e.data["form"]) for e in Entry.objects.filter(type="log.exported").order_by("seq")]


def test_only_auditors_and_administrators_read_the_whole_log(team):
    auditor, admin = team.name("auditor"), team.name("admin")
    for act in FOR_READERS:
        for caller in (Caller.person(team.name("owner")), Caller(Actor("agent", team.name("bot")))):
            with pytest.raises(Forbidden):
                act(caller)
        act(Caller.person(auditor))
        act(Caller.person(admin))
    assert taken() == [(auditor, "export"), (admin, "export"), (auditor, "report"), (admin, "report")]


def test_whoever_may_see_a_run_may_take_its_receipt(team, tmp_path):
    run, other = team.agent.open(), team.agent.open()
    run.post("finish", outcome="completed")
    with pytest.raises(NotFound):
        evidence.receipt(Caller.person(team.name("outsider")), run.id)
    receipt = b"".join(evidence.receipt(Caller.person(team.name("owner")), run.id))
    assert "complete up to the run's end" in verify(tmp_path, receipt)
    assert (other.id.encode() in receipt, taken()) == (False, [(team.name("owner"), "receipt")])


def test_an_erased_runs_receipt_is_for_those_who_read_everything(team, tmp_path):
    run = team.agent.open()
    run.post("finish", outcome="completed")
    erasure.erase(Caller.person(team.name("admin")), run.id, "The customer asked")
    with pytest.raises(Forbidden):
        evidence.receipt(Caller.person(team.name("owner")), run.id)
    assert "the run's erasure" in verify(tmp_path, evidence.receipt(Caller.person(team.name("auditor")), run.id))


def test_the_status_shows_what_waits_for_the_sealer(team):
    auditor, entries = Caller.person(team.name("auditor")), Entry.objects.count()
    waiting, nowhere = Entry.objects.first().time, (False, None, None, "")
    assert evidence.status(auditor) == (0, entries, waiting, None, None, 0, nowhere, None, False)
    note, after = evidence.checkpoint(auditor), evidence.status(auditor)
    assert (after.sealed, after.unsealed, after.unsealed_since, after.checkpoint.text) == (entries, 0, None, note)
