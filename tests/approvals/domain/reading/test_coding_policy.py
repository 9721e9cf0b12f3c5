"""The calls in coding.jsonl are model-labelled. They are judged, and never run."""

import json
from datetime import UTC, datetime
from importlib import resources
from pathlib import Path

import pytest
from msgspec.structs import replace

from approvals.access import Caller
from approvals.commands.policies import upgrade_shipped, versions
from approvals.configfile import policies
from approvals.domain.policy import Policy, Rule, Situation, digest, matches
from approvals.domain.reading.parts import Place
from tests.support.portal import ROOT

pytestmark = pytest.mark.one_database
EXAMPLE = ROOT / "examples" / "claude-code"
SHOP = {"project": "/home/dev/shop", "home": "/home/dev"}


@pytest.mark.parametrize(
    "cases", [Path(__file__).with_name("coding.jsonl"), EXAMPLE / "cases.yaml"], ids=["all", "example"]
)
def test_every_case_gets_its_verdict_under_the_example(team, cases):
    assert "cases got their verdict" in team.portal.command(
        "policy", "test", str(EXAMPLE / "portal.yaml"), "--cases", str(cases)
    )


def test_no_rule_that_applies_is_passed_over_for_being_about_another_program(monkeypatch):
    odd = [{"command": (command,)} for command in ("g?t *", "/usr/bin/Python3.11", "pip3 install", "[")]
    odd += [{"command": ("absent",), "tool": "Bash(git *)"}, {"when": "command.program == 'ls'"}]
    rules = tuple(Rule(name=f"{test} {then}", then=then, **test) for test in odd for then in ("allow", "deny"))
    policy, place = Policy(use=policies.shipped("coding"), rules=rules), Place(directory=SHOP["project"], **SHOP)
    cases = [json.loads(line) for line in Path(__file__).with_name("coding.jsonl").read_text().splitlines()]
    respelt = ("pip3 install left-pad", "/usr/bin/PIP3.11 install left-pad", "python3.12 a.py", "RM -rf /")
    cases += [{"tool": "Bash", "args": {"command": command}} for command in respelt]
    calls = [Situation(tool=case["tool"], args=case["args"], now=datetime.now(UTC), place=place) for case in cases]

    def judged():
        return [matches(policy, "bot", call, lambda *_: 0, policy.all_rules) for call in calls]

    passing_over = judged()
    monkeypatch.setattr(Rule, "topics", property(lambda rule: None))
    assert passing_over == judged()


def test_a_change_to_the_policy_comes_with_a_new_version():
    text = resources.files("approvals.configfile").joinpath("coding.yaml").read_text()
    assert (policies.SHIPPED["coding"], digest(text)) == (2, "e93185b50a57bc8054e827df14e8eb6d")


def test_a_team_extends_it_overrides_a_rule_by_name_and_goes_without_another(team):
    own = [
        {"name": "previews", "command": "fly status", "then": "allow"},
        {"name": "pushing", "command": "git push", "then": "allow"},
    ]
    team.configure(policy={"use": "coding", "without": ["pipelines"], "rules": own})
    run = team.agent.open(**SHOP)
    commands = ["fly status", "git push", "touch .github/workflows/a.yml", "fly status; fly scale", "git push -f"]
    verdicts = [run.ask("Bash", {"command": command}, key=command)["verdict"] for command in commands]
    assert verdicts == ["go", "go", "go", "wait", "denied"]
    assert "use: coding" in team.portal.command("config")


@pytest.mark.parametrize(
    "place", [{}, {"project": "/home/dev"}, {"project": "/"}, {"project": "/srv", "home": "/srv/dev"}], ids=str
)
def test_with_no_project_or_one_that_holds_a_home_no_file_is_in_it(team, place):
    team.configure(policy={"use": "coding"})
    assert team.agent.open(**place).ask("Write", {"file_path": ".bashrc"})["verdict"] == "wait"


def test_a_symbolic_link_is_followed_before_a_path_is_judged(team):
    team.configure(policy={"use": "coding"})
    run, links = (
        team.agent.open(**SHOP),
        {"/home/dev/shop/docs": "/srv/wiki/docs", "/home/dev/shop/a": "/home/dev/shop/.env"},
    )
    commands = ["cat README.md", "cat docs/a.md", "cat docs/../README.md", "cat a"]
    verdicts = [run.ask("Bash", {"command": command}, key=command, links=links)["verdict"] for command in commands]
    assert verdicts == ["go", "wait", "wait", "wait"]


def test_an_upgrade_that_changes_it_is_a_journalled_version_and_an_older_node_does_not_undo_that(team):
    team.configure(policy={"use": "coding", "without": ["pipelines"]})
    shipped, admin = policies.shipped("coding"), Caller.person(team.name("admin"))
    later = replace(shipped, version=shipped.version + 1, rules=shipped.rules[:1])
    for release in (later, later, shipped):
        upgrade_shipped(admin, lambda name, release=release: release)
    latest = versions(admin, team.name("bot"))[0]
    assert (latest.number, latest.policy.use, "upgraded" in latest.reason) == (3, later, True)
