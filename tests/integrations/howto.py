"""Running a how-to's example as its reader would, in this process, where the framework is already imported."""

import runpy
import shlex
import sys

from agentpause_client.testing import Sandbox
from tests.support.manual import is_taken_from
from tests.support.portal import ROOT


def check_example(code, commands, monkeypatch, capsys, directory):
    """`code` and `commands` are the page's two snippets."""

    def run(arguments):
        monkeypatch.setattr(sys, "argv", arguments)
        runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
        return capsys.readouterr().out

    start, resume = (shlex.split(line.removeprefix("python ")) for line in commands.splitlines())
    assert is_taken_from(code, start[0])
    monkeypatch.chdir(directory)
    monkeypatch.delenv("MODEL", raising=False)
    with Sandbox(ROOT / "examples/refund/portal.yaml") as sandbox:
        held = run(start) + run(resume)
        assert (held.count("waits for a person"), "Paid" in held) == (2, False)
        sandbox.steer(args={"amount": 90})
        assert run(resume) == "Paid $90\nThe ticket is closed.\n"
        assert run(resume) == "The ticket is closed.\n"
