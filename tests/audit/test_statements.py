"""Prepared statements must read and write exactly what the ORM does."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
from django.db import DataError, IntegrityError, connection, transaction
from django.db.models import F

from approvals import models
from approvals.models.store import PROJECTIONS, Database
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
    assert [*map(tuple, _signed_after(noon.astimezone(UTC)))] == [(row["text"], row["signed_at"]) for row in rows[1:]]


def test_each_record_is_loaded_as_the_orm_loads_it(team, ledger):
    run = team.agent.open(context={"a": [1, None]})
    run.act(ledger, "lookup")
    team.owner.decide(run.ask("refund", REFUND), "approve")
    rows = [(model, row.record) for model in PROJECTIONS for row in model._default_manager.all()]
    assert len({model for model, _ in rows}) >= 6
    assert all(Database().load(model.RECORD, record.identity) == record for model, record in rows * 2)


def test_two_records_share_nothing_that_can_be_changed(team):
    first, second = (Database().load(models.Run.RECORD, (team.agent.open().id,)) for _ in range(2))
    assert (first.plan is second.plan, first.context is second.context) == (False, False)


NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)
_sizes = statements.Prepared(lambda: Checkpoint.objects.order_by("size").values_list("size"))


def sign(size, text="signed"):
    statements.insert(Checkpoint, [{"size": size, "text": text, "signed_at": NOON}])


@pytest.mark.parametrize("constant", ["it's", "100% %s %%", "? $1", "\\' --", "😀"])
def test_a_constant_is_part_of_the_statement_and_means_only_itself(db, constant):
    for size, text in enumerate([constant, "other", constant, constant]):
        sign(size, text)
    even = Checkpoint.objects.alias(rest=F("size") % 2).filter(rest=0).order_by("size").values_list("size")
    found, sent = statements.Prepared(lambda least: even.filter(text=constant, size__gte=least)), []
    assert found(0) == [(0,), (2,)]
    with connection.execute_wrapper(lambda execute, *statement: sent.append(statement[1]) or execute(*statement)):
        assert (found(1), sent) == ([(2,)], [[1]])


def test_queries_and_the_orm_see_what_came_before_them_in_a_trip(db):
    with statements.in_one_trip():
        sign(1)
        assert Checkpoint.objects.count() == 1
        sign(2)
        assert _sizes() == [(1,), (2,)]
        sign(3)
    assert Checkpoint.objects.count() == 3


def test_a_trip_that_fails_keeps_nothing_and_leaves_the_connection_usable(db):
    first_used_after_the_failure = statements.Prepared(lambda: Checkpoint.objects.values_list("size", "text"))

    def sign_twice():
        with transaction.atomic(), statements.in_one_trip():
            sign(1)
            sign(1)
            first_used_after_the_failure.later()

    with pytest.raises(IntegrityError):
        sign_twice()
    assert first_used_after_the_failure() == []


def test_what_was_not_sent_before_an_exception_is_never_sent(db):
    def give_up():
        with transaction.atomic(), statements.in_one_trip():
            sign(1)
            raise LookupError

    with pytest.raises(LookupError):
        give_up()
    assert _sizes() == []


def test_a_trip_may_be_larger_than_the_socket_in_both_directions(db):
    sign(0, "x" * 2**20)
    echo = statements.Prepared(lambda other: Checkpoint.objects.exclude(text=other).values_list("text"))
    with statements.in_one_trip():
        answers = [echo.later("y" * 2**20) for _ in range(20)]
    assert [len(rows()[0][0]) for rows in answers] == [2**20] * 20


def test_prepared_statements_do_not_pile_up(db):
    if not statements.on_postgresql():
        pytest.skip("SQLite bounds them by itself")
    with statements.in_one_trip():
        for number in range(700):
            statements.run(f"SELECT {number}")
            sign(number)
    assert len(_sizes()) == 700
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_prepared_statements")
        assert cursor.fetchone()[0] <= 300


def test_text_with_a_nul_is_refused_and_not_cut_short(db):
    if not statements.on_postgresql():
        pytest.skip("SQLite stores it")
    with pytest.raises(DataError):
        sign(1, "before\x00after")
