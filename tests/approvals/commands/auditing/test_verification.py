"""What keeps the log from being read is an alarm only if it says something about the data."""

import pytest
from django.db import OperationalError, connection, transaction

from approvals.commands import verification
from audit.verifier.faults import Fault

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="These are SQLite's errors.")


def test_a_full_disk_is_not_damage(db):
    def fill():
        with verification.reading("The log"), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("CREATE TEMP TABLE sorted (value)")
            cursor.execute("PRAGMA temp.max_page_count = 4")
            try:
                cursor.execute("INSERT INTO sorted VALUES (zeroblob(1000000))")
            finally:
                cursor.execute("PRAGMA temp.max_page_count = 1073741823")

    with pytest.raises(OperationalError, match="full"):
        fill()


@pytest.mark.parametrize("query", ["SELECT * FROM dropped", "SELECT CAST(x'ff' AS TEXT)"])
def test_a_missing_table_or_broken_text_is_damage(db, query):
    with pytest.raises(Fault, match="cannot be read"), verification.reading("The log"), connection.cursor() as cursor:
        cursor.execute(query).fetchall()
