"""The manual's pages on packs, time stamps and keys, on a portal whose own worker has its checkpoints stamped."""

import zipfile

import pytest

from tests.support.api import Caller
from tests.support.authority import time_stamp_authority
from tests.support.manual import Terminal, fill, sample, snippet
from tests.support.portal import eventually

pytestmark = [pytest.mark.one_database, pytest.mark.slow, pytest.mark.needs("openssl")]


def test_an_auditor_checks_a_stamped_pack_across_a_rotation_and_a_leak(own_portal, tmp_path):
    with time_stamp_authority(tmp_path) as authority:
        own_portal.env["AGENTPAUSE_TIMESTAMP_URL"] = authority.url
        portal, terminal = own_portal.start(), Terminal(own_portal, tmp_path)
        portal.apply(snippet("operators/configuration.md", "name: research-bot"))
        eventually(lambda: '"stamp"' in portal.command("audit", "export"), 60)
    bot = Caller(portal.send, "refund-bot", portal.command("token", "create", "--agent", "refund-bot").strip())
    bot.open().act([], "lookup_order")
    terminal.run(snippet("auditors/evidence.md", "audit key >"))
    assert "first" in terminal.run(snippet("auditors/evidence.md", "audit rotate-key"))

    span = {"2026-01-01": "2020-01-01", "2026-03-31": "2100-01-01"}
    assert "the 1 action" in terminal.run(fill(snippet("auditors/packs.md", "audit pack q1.zip"), span))
    assert "Tool: lookup_order" in terminal.run(snippet("auditors/packs.md", "chosen afterwards"))
    assert "1 time stamps hold" in terminal.run(snippet("auditors/time-stamps.md", "--authority"))

    zipfile.ZipFile(tmp_path / "q1.zip").extractall(tmp_path / "q1")
    actions = tmp_path / "q1" / "actions.csv"
    actions.write_bytes(actions.read_bytes().replace(b'"done"', b'"denied"'))
    assert terminal.run("! agentpause audit verify q1 --key log.key 2>&1") == sample("auditors/packs.md", "FAILED")
    assert "Traceback" not in portal.log
