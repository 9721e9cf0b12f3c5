"""The command explains itself, and its page in the manual works."""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from agentpause import cli
from approvals.commands.catalogue import RUN_COMMANDS
from tests.agentpause.management.kit import refused, said
from tests.support.manual import snippets
from tests.support.portal import ROOT
from tests.support.team import REFUND

pytestmark = pytest.mark.one_database
OURS = sorted(name for name, app in get_commands().items() if app == "agentpause" and name != "qcluster")
MANUAL = (ROOT / "docs" / "reference/commands.md").read_text()


def parser_of(name):
    return load_command_class("agentpause", name).create_parser("agentpause", name)


def subcommands(parser):
    return next((a.choices for a in parser._actions if isinstance(a, argparse._SubParsersAction)), {})


def with_those_below(parser):
    return [parser, *(found for below in subcommands(parser).values() for found in with_those_below(below))]


def test_the_help_is_complete_and_fits_a_small_terminal():
    listed = dict(re.findall(r"^  (\w+) +(.*(?:\n   .*)*)", cli.USAGE, re.MULTILINE))
    assert sorted(listed) == OURS
    for name in OURS:
        its = set(subcommands(parser_of(name)))
        assert its - RUN_COMMANDS.keys() <= set(re.findall(r"[\w-]+", listed[name])), f"USAGE lacks part of {name}."
        if name == "runs":
            assert [verb for verb in its if not re.search(rf"`{verb}\b", MANUAL)] == [], "List it in commands.md."
        assert f"`{name}`" in MANUAL
    lines = cli.USAGE.splitlines()
    assert (len(lines) <= 32, max(map(len, lines)) <= 80) == (True, True)


@pytest.mark.parametrize("name", OURS)
def test_every_argument_is_explained_and_none_of_djangos_is_shown(name):
    for parser in with_those_below(parser_of(name)):
        assert parser.description
        assert [a.dest for a in parser._actions if not a.help and not isinstance(a, argparse._SubParsersAction)] == []
        assert not re.search("--(settings|verbosity|pythonpath|traceback|skip-checks)", parser.format_help())


def test_help_and_the_version_make_no_home(own_portal):
    assert re.fullmatch(r"agentpause \d+\.\d+\.\d+\n", own_portal.run("--version").stdout)
    assert own_portal.run("help").stdout == cli.USAGE
    assert own_portal.run("help", "runs", "pause").stdout.startswith("usage: agentpause runs pause")
    assert not own_portal.home.exists()


@pytest.mark.slow
def test_a_new_home_has_no_runs_and_an_unknown_command_gets_a_suggestion(own_portal):
    done = own_portal.run("runs", "list", "--json")
    assert (done.returncode, done.stdout, done.stderr) == (0, '{"results":[],"next":null}\n', "")
    done = own_portal.run("aprovals")
    assert (done.returncode, done.stdout, "Did you mean approvals?" in done.stderr) == (2, "", True)


def test_the_demo_is_not_given_a_real_portals_key(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"AGENTPAUSE_SIGNING_KEY": "a key"})
    cli._use_home(str(tmp_path))
    assert "AGENTPAUSE_SIGNING_KEY" not in os.environ


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs /dev/full.")
def test_output_that_cannot_be_written_gets_a_sentence(portal, live_team):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "agentpause", "runs", "list"]
        done = subprocess.run(command, env=portal.env, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "agentpause: The output is incomplete: No space left on device.\n")


def test_the_manuals_commands_work(team, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = team.agent.open()
    names = {"support-lead": team.owner.name, "refund-bot": team.agent.name, "RUN": run.id[:8]}
    names["APPROVAL"] = run.ask("refund", REFUND)["approval"][:8]
    for line in "".join(snippets("reference/commands.md", "sh")).splitlines():
        command, _, file = line.partition(" > ")
        printed = said(*(names.get(word, word) for word in shlex.split(command)[1:]))
        Path(file or "output").write_text(printed)
        if seq := re.search(r"--seq (\d+)", printed):
            names["SEQ"] = seq[1]
    assert (run.steps()["refund"]["args"]["amount"], run.status) == (90, "aborted")
    assert ("run.resumed" in run.types(), team.admin.get("/pause")["paused"]) == (True, True)


@pytest.mark.parametrize(
    ("status", "mistake", "advice"),
    [
        (2, "runs", "list,show,tail,pause,resume,edit"),
        (2, "audit hold", "place,list,lift"),
        (2, "serve --port 99999", "from 0 to 65535"),
        (3, "runs show 0000", "`agentpause runs list`"),
        (3, "approvals show 0000", "`agentpause approvals list --status any`"),
        (3, "runs list --agent nobody", "`agentpause config`"),
        (3, "invite nobody", "`agentpause config`"),
        (3, "token revoke 0000", "`agentpause token list`"),
        (3, "audit hold lift 0000 --reason Over", "`agentpause audit hold list`"),
    ],
)
def test_a_mistake_says_what_to_do_next(db, status, mistake, advice):
    assert advice in refused(status, *mistake.split())
