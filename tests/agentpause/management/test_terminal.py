import io
import json

import pytest
from django.core.management import call_command

from tests.agentpause.management.kit import HOSTILE, shell
from tests.audit.kit import verify

pytestmark = pytest.mark.one_database


def test_nothing_that_an_agent_writes_is_obeyed_or_hidden_by_a_terminal(team, use):
    run = team.agent.open(key=HOSTILE, intent=HOSTILE, plan=[HOSTILE])
    run.post("checkpoint", key="c", next=HOSTILE)
    action = run.ask(HOSTILE, {HOSTILE: HOSTILE}, ask=True, reason=HOSTILE)["approval"]
    asked = {"prompt": HOSTILE, "schema": {"enum": [HOSTILE]}}
    question = run.post("steps", key="q", attempt="a", question=asked)["approval"]
    seq = team.agent.control(run, "pause", reason=HOSTILE)["seq"]
    use(team.owner)
    for arguments in (
        ["runs", "list"],
        ["runs", "show", run.id],
        ["runs", "tail", "--no-follow"],
        ["runs", "resume", run.id, "--reason", "Go on"],
        ["runs", "resume", run.id, "--reason", "Go on", "--seq", seq],
        ["approvals", "list"],
        ["approvals", "show", action],
        ["approvals", "show", question],
        ["approvals", "decide", question, "answer", "--answer", "1", "--reason", "Wrong"],
    ):
        for flags in ([], ["--json"]):
            done = shell(*arguments, *flags)
            printed = done.out + done.err
            assert "[2J" in printed, arguments
            assert {c for c in printed if not " " <= c <= "~"} <= set("\n" if flags else "\né“”…"), arguments
            assert "b\nc" not in printed, arguments
    assert json.loads(shell("approvals", "show", action, "--json").out)["args"] == {HOSTILE: HOSTILE}
    assert "<b>&amp;é" in shell("runs", "tail", "--no-follow").out


class Screen(io.BytesIO):
    def isatty(self):
        return True


def test_evidence_is_inert_on_a_terminal_and_still_verifies(team, tmp_path):
    run = team.agent.open(intent=HOSTILE)
    run.ask(HOSTILE, {HOSTILE: HOSTILE}, reason=HOSTILE)
    for arguments in (["report"], ["receipt", run.id], ["export"]):
        terminal = io.TextIOWrapper(screen := Screen())
        call_command("audit", *arguments, stdout=terminal)
        printed = screen.getvalue().decode()
        assert "[2J" in printed
        assert {c for c in printed if not " " <= c <= "~"} <= set("\né—"), arguments
    assert verify(tmp_path, printed.encode()).startswith("OK.")
