"""Running a how-to's example as its reader would, in this process, where the framework is already imported."""

import re
import runpy
import sys
import textwrap

from agentpause_client.testing import Sandbox
from tests.support.portal import ROOT


def shows_only_code_from(page, example):
    """Whether the page's first Python block is made of the example's lines."""
    block = re.search(r"```python\n(.*?)```", (ROOT / "docs/integrations" / page).read_text(), re.DOTALL)[1]
    lines = {line.strip() for line in (ROOT / "examples" / example).read_text().splitlines()}
    return {line.strip() for line in textwrap.dedent(block).splitlines()} <= lines


def check_example(page, example, monkeypatch, capsys, directory):
    def run(command):
        monkeypatch.setattr(sys, "argv", [example, command])
        runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
        return capsys.readouterr().out

    assert shows_only_code_from(page, example)
    monkeypatch.chdir(directory)
    monkeypatch.delenv("MODEL", raising=False)
    with Sandbox(ROOT / "examples/refund/portal.yaml") as sandbox:
        held = run("start") + run("resume")
        assert (held.count("waits for a person"), "Paid" in held) == (2, False)
        sandbox.steer(args={"amount": 90})
        assert run("resume") == "Paid $90\nThe ticket is closed.\n"
        assert run("resume") == "The ticket is closed.\n"
