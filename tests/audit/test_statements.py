"""Prepared statements must read and write exactly what the ORM does."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from approvals import models
from approvals.models import prepared
from approvals.models.store import PROJECTIONS
from audit import statements
from audit.models import Checkpoint
from tests.support.team import REFUND

_signed_after = statements.Prepared(
    lambda time: Checkpoint.objects.filter(signed_at__gt=time).order_by("size").values_list("text", "signed_at")
)


@pytest.mark.parametrize("count", [1, 3, 100])
def test_rows_come_back_as_written_however_many_there_are(db, count):
    noon = datetime(2027, 1, 4, 12, tzinfo=timezone(timedelta(hours=5)))
    rows = [
        {"size": n, "text": f"%s ? \\N\t\n😀{n}", "signed_at": noon + timedelta(microseconds=n)} for n in range(count)
    ]
    statements.insert(Checkpoint, rows)
    assert list(Checkpoint.objects.order_by("size").values()) == rows
    assert _signed_after(noon.astimezone(UTC)) == [[row["text"], row["signed_at"]] for row in rows[1:]]


def test_each_record_is_loaded_as_the_orm_loads_it(team, ledger):
    run = team.agent.open(context={"a": [1, None]})
    run.act(ledger, "lookup")
    team.owner.decide(run.ask("refund", REFUND), "approve")
    rows = [(model, row.record) for model in PROJECTIONS for row in model._default_manager.all()]
    assert len({model for model, _ in rows}) >= 6
    assert all(prepared.by_key(model)(*record.identity) == [record] for model, record in rows * 2)


def test_two_records_share_nothing_that_can_be_changed(team):
    first, second = (prepared.by_key(models.Run)(team.agent.open().id)[0] for _ in range(2))
    assert (first.plan is second.plan, first.context is second.context) == (False, False)
