"""What a command reads must be from after it got its locks."""

from contextlib import closing

import pytest
from django.db import connection

from approvals import models
from approvals.commands import locks

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer")


def test_a_stricter_default_isolation_is_overruled(db):
    with closing(connection.copy()) as other:
        other.settings_dict["OPTIONS"]["options"] = "-c default_transaction_isolation=serializable"
        with other.cursor() as cursor:
            cursor.execute("SELECT setting, reset_val FROM pg_settings WHERE name = 'default_transaction_isolation'")
            assert cursor.fetchone() == ("read committed", "serializable")


def test_a_run_that_its_lock_did_not_find_is_not_written_to(team, monkeypatch):
    run = team.agent.open()
    with monkeypatch.context() as opened_during_the_wait:
        opened_during_the_wait.setattr(locks, "_TREE_OF", f"{locks._TREE_OF} AND false")
        answer = team.agent.request("POST", f"/runs/{run.id}/memos", content='{"key": "plan", "value": 1}')
    assert (answer.status_code, models.Memo.objects.count()) == (404, 0)
    assert run.post("memos", key="plan", value=2)["value"] == 2
