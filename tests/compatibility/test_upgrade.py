"""A database that 0.1.0 left in the middle of things is migrated in place, and its pauses still hold and lift.

`paused-0.1.0.sqlite3.gz` was made by that release. Its agent is paused twice, and so is a root with a child. Another
root is aborted, and has an undo that was queued after the agent's pause. `paused-0.1.0.json` has their ids, and its
keys, which guard nothing.
"""

import gzip
import json
from pathlib import Path

import pytest

from tests.support.api import Caller, Run

pytestmark = pytest.mark.one_database
STORED = Path(__file__).parent


def test_old_pauses_hold_and_lift_and_the_rows_agree_with_the_journal(own_portal, ledger):
    facts = json.loads((STORED / "paused-0.1.0.json").read_text())
    own_portal.home.mkdir()
    database = gzip.decompress((STORED / "paused-0.1.0.sqlite3.gz").read_bytes())
    (own_portal.home / "agentpause.sqlite3").write_bytes(database)
    own_portal.env |= facts["variables"]
    own_portal.start()
    assert "its rows agree with them" in own_portal.command("audit", "verify")

    agent, owner = (
        Caller(own_portal.send, name, own_portal.command("token", "create", kind, name).strip())
        for kind, name in (("--agent", facts["agent"]), ("--person", facts["owner"]))
    )
    root, child, undoing = (Run(agent, facts[which]) for which in ("root", "child", "undoing"))

    def verdicts():
        return [child.act(ledger, "email")["verdict"], undoing.act(ledger, "retract", key="undo:email")["verdict"]]

    assert ([pause["reason"] for pause in child.read()["pauses"]], verdicts()) == (["Second", "Second"], ["paused"] * 2)
    paused = owner.get(f"/agents/{agent.name}/pause")
    owner.post(f"/agents/{agent.name}/resume", reason="All clear", seq=paused["seq"])
    assert verdicts() == ["paused", "go"]
    owner.control(root, "resume")
    assert verdicts() == ["go", "done"]
    assert "its rows agree with them" in own_portal.command("audit", "verify")
