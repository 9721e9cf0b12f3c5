"""Rotating the key of a portal that is at work, on several nodes, and restoring it afterwards."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from tests.support.nodes import on_postgresql, two_nodes, worker_beside
from tests.support.portal import Portal, eventually
from tests.support.receivers import http_receiver
from tests.support.team import REFUND, Team

pytestmark = pytest.mark.slow
RELEASED = Path(__file__).parents[1] / "compatibility" / "dumps" / "0.1.0"


@on_postgresql
def test_other_nodes_and_their_workers_follow_while_agents_write(tmp_path_factory, tmp_path):
    with (
        two_nodes(tmp_path_factory, AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES="true") as (one, other),
        worker_beside(other, tmp_path / "worker") as log,
        http_receiver() as receiver,
        ThreadPoolExecutor() as pool,
    ):
        team, key, stop = Team(other), one.command("audit", "key").strip(), Event()
        team.configure(notify=[receiver.destination])
        run = team.agent.open()

        def work():
            while not stop.wait(0.02):
                team.agent.open()
                other.command("audit", "checkpoint")

        working = pool.submit(work)
        try:
            for _ in range(4):
                one.command("audit", "rotate-key")
        finally:
            stop.set()
        working.result()
        run.ask("refund", REFUND)
        assert eventually(receiver.verified)[0]["type"] == "approval.requested"
        (export := tmp_path / "export").write_text(other.command("audit", "export"))
        for arguments in ((), (str(export),)):
            assert other.command("audit", "verify", *arguments, "--key", key).count("handed over") == 4
        assert "Could not seal" not in log.read_text()


@pytest.mark.one_database
def test_the_released_portal_is_rotated_and_each_backup_restores_with_the_right_keys(tmp_path_factory, tmp_path):
    def restore(backup, keys, *flags):
        portal = Portal(tmp_path_factory.mktemp("restored"))
        if keys:
            portal.home.mkdir(mode=0o700)
            (portal.home / "signing-key").write_text(keys)
        done = portal.run("restore", str(backup), *flags)
        portals.append(portal)
        return portal, done.stdout + done.stderr

    portals, key = [], json.loads((RELEASED / "facts.json").read_text())["key"]
    try:
        old, _ = restore(RELEASED / "portal.backup", None)
        first = (old.home / "signing-key").read_text()
        old.command("audit", "rotate-key")
        old.command("backup", str(rotated := tmp_path / "rotated"))
        old.command("audit", "rotate-key", "--leaked-after", "100")
        old.command("backup", str(leaked := tmp_path / "leaked"), "--with-key")
        both = (old.home / "signing-key").read_text()

        for backup, keys, flags in ((rotated, first, ()), (leaked, None, ()), (rotated, both, ("--new-key",))):
            portal, said = restore(backup, keys, *flags)
            assert ("Its log verifies" in said, "new key" in said) == (True, False), said
            portal.command("audit", "pack", str(pack := portal.home / "pack"), "--from", "2020-01-01")
            verdict = portal.command("audit", "verify", str(pack), "--key", key)
            assert ("declared leaked" in verdict) == (keys != first)
        assert "replaced after a leak" in restore(rotated, both)[1]
        assert "must not sign again" in restore(leaked, first, "--new-key")[1]
        assert "Nothing was restored" in restore(leaked, both.split()[1])[1]
        portal, said = restore(rotated, None)
        assert ("the log has a new key" in said, portal.command("audit", "verify")[:3]) == (True, "OK.")
    finally:
        for portal in portals:
            portal.close()
