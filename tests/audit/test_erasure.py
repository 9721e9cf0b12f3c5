import pytest
from django.db import IntegrityError, transaction

from audit import export, inspection, journal, rows, sealing, tree
from audit.models import Entry, Payload
from audit.verifier.faults import Fault
from tests.audit.kit import append, erase, parsed, verify


@pytest.fixture(autouse=True)
def _two_runs(db):
    for stream in "ababab":
        append(f"run:{stream}")


def test_an_erased_stream_reads_as_empty_and_the_log_still_verifies(tmp_path):
    before = sealing.seal().text
    erase("run:a")
    assert [(entry.erased, journal.Line.of(entry).data) for entry in journal.read("run:a")] == [
        *[(True, None)] * 4,
        (False, {"amount": 5}),
    ]
    assert not any(entry.erased for entry in journal.read("run:b"))
    said = ["4 payloads were erased, as the log records.", '1 run was erased: 1 by "bot".']
    assert inspection.check(inspection.trusted_key()) == (6, 2, said)
    assert verify(tmp_path, export.log(), kept=before).splitlines()[1:3] == said
    assert verify(tmp_path, export.log(), without_payloads=True).splitlines()[1:3] == said
    assert "ends with the run's erasure" in verify(tmp_path, export.receipt("run:a"))


def test_the_database_allows_no_other_deletion():
    append("run:a", "run.erased")
    for refused in (
        Payload.objects.filter(entry__stream="run:b").delete,
        Payload.objects.filter(entry__type="run.erased").delete,
        lambda: Payload.objects.filter(entry__stream="run:a").update(text=""),
    ):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            refused()
    with pytest.raises(ValueError, match="does not end with"):
        journal.erase("run:b")
    assert Payload.objects.count() == Entry.objects.count()


def test_nothing_follows_an_erasure():
    erase("run:a")
    with pytest.raises(ValueError, match="takes no more entries"):
        append("run:a")


def test_the_erasure_itself_may_not_be_blanked(tmp_path):
    erase("run:a")
    lines = parsed(export.log())
    lines[7]["payload"] = None
    with pytest.raises(Fault, match=r"Entry 7 .* has no payload"):
        verify(tmp_path, lines)


def test_an_export_that_an_erasure_overtakes_still_verifies(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BATCH", 3)
    lines = export.log()
    first = next(lines)
    erase("run:a")
    assert "3 payloads were erased" in verify(tmp_path, [first, *lines])


def test_a_receipt_that_an_erasure_overtakes_still_verifies(tmp_path, monkeypatch):
    prove = tree.consistency_proof

    def erase_meanwhile(*sizes):
        monkeypatch.setattr(tree, "consistency_proof", prove)
        erase("run:a")
        return prove(*sizes)

    monkeypatch.setattr(tree, "consistency_proof", erase_meanwhile)
    assert "4 payloads were erased" in verify(tmp_path, export.receipt("run:a", extending=[1]))


def refused_everywhere(tmp_path, named):
    with pytest.raises(Fault, match=named):
        inspection.check(inspection.trusted_key())
    with pytest.raises(Fault, match=named):
        verify(tmp_path, export.log())


@pytest.mark.parametrize(("stream", "named"), [("run:a", "had not ended"), ("agent:bot", "is not a run")])
def test_only_an_ended_run_can_have_been_erased(tmp_path, stream, named):
    append("agent:bot", "run.finished")
    append(stream, "run.erased")
    journal.erase(stream)
    refused_everywhere(tmp_path, f"erases .*{named}")


@pytest.mark.parametrize("subject", ["portal:all", "run:a", "agent:bot", "agent:named"])
def test_an_erasure_under_a_legal_hold_fails_even_if_the_hold_is_lifted_later(tmp_path, subject):
    for hold in ("legal_hold:1", "legal_hold:2"):
        append(hold, "legal_hold.placed", {"subject": subject})
    append("legal_hold:1", "legal_hold.lifted")
    append("run:a", "run.aborted")
    append("run:a", "run.erased", {"agent": "named"})
    journal.erase("run:a")
    append("legal_hold:2", "legal_hold.lifted")
    refused_everywhere(tmp_path, "while the legal hold of entry 7 stood")


def test_holds_that_were_lifted_came_later_or_cover_others_forbid_nothing(tmp_path):
    for number, subject in enumerate(["portal:all", "run:b", "agent:other", ["odd"]]):
        append(f"legal_hold:{number}", "legal_hold.placed", {"subject": subject})
    append("legal_hold:0", "legal_hold.lifted")
    erase("run:a")
    append("legal_hold:late", "legal_hold.placed", {"subject": "portal:all"})
    assert "1 run was erased" in verify(tmp_path, export.log())
