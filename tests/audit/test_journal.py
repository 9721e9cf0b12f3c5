import hashlib
import json
from itertools import pairwise

import pytest

from approvals import models
from approvals.models.replay import discrepancies
from audit import journal
from audit.models import Entry, Payload
from tests.audit.kit import assert_append_only
from tests.support.team import REFUND


@pytest.fixture
def stream(team):
    run = team.agent.open(pause_points=["refund"])
    team.owner.decide(run.ask("refund", REFUND), "steer", args={"amount": 90}, reason="Half is fair")
    return f"run:{run.id}"


def test_entries_are_stored_in_the_export_format_and_chained(team, stream):
    rows = list(journal.read(stream))
    entries = [json.loads(row.text) for row in rows]
    assert list(entries[-1]) == ["v", "stream", "seq", "time", "type", "actor", "prev", "payload_sha256"]
    assert [(e["v"], e["stream"], e["seq"]) for e in entries] == [(1, stream, seq) for seq in (1, 2, 3, 4, 5)]
    assert (entries[-1]["type"], entries[-1]["actor"]) == (
        "approval.steered",
        {"kind": "person", "name": team.owner.name},
    )

    assert entries[0]["prev"] is None
    for (before, _), (_, entry) in pairwise(zip(rows, entries, strict=True)):
        assert entry["prev"] == hashlib.sha256(b"\x00" + before.text.encode()).hexdigest()
    for row, entry in zip(rows, entries, strict=True):
        assert entry["payload_sha256"] == hashlib.sha256(row.payload.text.encode()).hexdigest()
    assert len({json.loads(row.payload.text)["salt"] for row in rows}) == len(rows)


@pytest.mark.parametrize("model", [Entry, Payload])
def test_the_database_refuses_to_change_the_journal(stream, model):
    assert_append_only(model, "text = ''")


@pytest.mark.parametrize(
    "tamper",
    [
        lambda: models.Step.objects.update(steered_args={"amount": 900}),
        lambda: models.Approval.objects.update(status="pending"),
        lambda: models.Run.objects.update(status="completed"),
        lambda: models.PausePoint.objects.all().delete(),
        lambda: models.Step.objects.all().delete(),
        lambda: models.Memo.objects.create(run=models.Run.objects.get(), key="planted", seq=1, value=1),
    ],
)
def test_a_row_that_differs_from_the_fold_is_found(stream, tamper):
    assert list(discrepancies(stream)) == []
    tamper()
    assert len(list(discrepancies(stream))) == 1
