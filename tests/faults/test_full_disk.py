"""The database's disk really fills up."""

import secrets
import shlex
import sys
from contextlib import closing

import pytest

from tests.faults.outages import assert_recovers, assert_unavailable, hook, portal_on, signed_in, submit
from tests.support.disks import small_disk
from tests.support.portal import eventually
from tests.support.postgresql import throwaway_server
from tests.support.team import Team

pytestmark = [pytest.mark.one_database, pytest.mark.needs("unshare"), pytest.mark.needs("nsenter"), pytest.mark.slow]


@pytest.fixture
def on_sqlite(tmp_path, monkeypatch):
    with small_disk(tmp_path / "home", 32) as disk:
        python = tmp_path / "python"
        python.write_text(f'#!/bin/sh\nexec {shlex.join([*disk.enter, sys.executable])} "$@"\n')
        python.chmod(0o700)
        monkeypatch.setattr(sys, "executable", str(python))
        with portal_on(tmp_path, "") as portal:
            yield portal, disk


@pytest.fixture
def on_postgresql(tmp_path, postgresql_programs):
    with throwaway_server(postgresql_programs, megabytes=96) as server, portal_on(tmp_path, server.url) as portal:
        yield portal, server.disk


@pytest.mark.parametrize("database", ["on_sqlite", "on_postgresql"])
def test_a_full_disk_gives_503_writes_nothing_by_halves_and_passes(database, request):
    portal, disk = request.getfixturevalue(database)
    team = Team(portal)
    agent, stored = team.agent, []
    run = agent.open()

    def is_refused(response):
        if response.status_code >= 400:
            assert_unavailable(response)
        return response.status_code >= 400

    def remember(size):
        key = f"memo-{len(stored)}"
        response = agent.request("POST", f"/runs/{run.id}/memos", {"key": key, "value": secrets.token_hex(size)})
        stored.extend([key] * response.is_success)
        return response

    with closing(signed_in(portal, team)) as browser, disk.full():
        # A database has room left in the files that it has, for a while.
        eventually(lambda: is_refused(remember(100_000)), 120)
        eventually(lambda: is_refused(hook(agent)), 120)
        pause = f"/admin/runs/{run.id}/pause/"
        eventually(lambda: is_refused(submit(browser, pause, reason=secrets.token_hex(400), grace_seconds=0)), 120)
    assert_recovers(portal, team)
    assert [memo["key"] for memo in agent.get(f"/runs/{run.id}/memos")["results"]] == stored
    assert remember(100_000).is_success
    assert "Traceback" not in portal.log
