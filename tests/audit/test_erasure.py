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
        *[(True, None)] * 3,
        (False, {"amount": 4}),
    ]
    assert not any(entry.erased for entry in journal.read("run:b"))
    assert inspection.check(inspection.trusted_key()) == (6, 1, 3)
    assert "3 payloads were erased" in verify(tmp_path, export.log(), kept=before)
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
    lines[6]["payload"] = None
    with pytest.raises(Fault, match=r"Entry 6 .* has no payload"):
        verify(tmp_path, lines)


def test_an_export_that_an_erasure_overtakes_still_verifies(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BATCH", 3)
    lines = export.log()
    first = next(lines)
    erase("run:a")
    assert "2 payloads were erased" in verify(tmp_path, [first, *lines])


def test_a_receipt_that_an_erasure_overtakes_still_verifies(tmp_path, monkeypatch):
    prove = tree.consistency_proof

    def erase_meanwhile(*sizes):
        monkeypatch.setattr(tree, "consistency_proof", prove)
        erase("run:a")
        return prove(*sizes)

    monkeypatch.setattr(tree, "consistency_proof", erase_meanwhile)
    assert "3 payloads were erased" in verify(tmp_path, export.receipt("run:a", extending=[1]))
