import json

import pytest
import yaml
from django.core.management import CommandError

from tests.support.api import fresh

pytestmark = pytest.mark.one_database
PERMISSIONS = {
    "allow": [
        "Bash(npm run test:*)",
        "Bash(git log *)",
        "Bash(make)",
        "Bash(bash -n:*)",
        "Bash(tail -n 5 log.txt)",
        "Edit(/src/**)",
        "WebFetch(domain:example.com)",
        "mcp__jira",
    ],
    "ask": ["Bash(git push *)"],
    "deny": ["Read(./.env)", "Read(**/*.pem)", "Bash(git push --force *)"],
}


def test_import_makes_rules_that_mean_what_the_permissions_did(team, tmp_path):
    (settings := tmp_path / "settings.json").write_text(json.dumps({"permissions": PERMISSIONS}), "utf-8-sig")
    team.configure(**yaml.safe_load(team.portal.command("policy", "import", str(settings))))
    run, expected = (
        team.agent.open(project="/srv/shop"),
        {
            ("Bash", "command", "npm run test -- -x && git log -3; make"): "go",
            ("Bash", "command", "make deploy"): "wait",
            ("Bash", "command", "bash -n a.sh; tail -n 5 log.txt"): "go",
            ("Bash", "command", "bash a.sh -n"): "wait",
            ("Bash", "command", "tail -n 5 log.txt /etc/shadow"): "wait",
            ("Bash", "command", "git -C ../other log"): "wait",
            ("Bash", "command", "git log; rm a"): "wait",
            ("Bash", "command", "git push origin --force"): "denied",
            ("Bash", "command", "cat .env"): "denied",
            ("Read", "file_path", "a/b.pem"): "denied",
            ("Write", "file_path", "src/a.py"): "go",
            ("Write", "file_path", "src/../a.py"): "wait",
            ("WebFetch", "url", "https://example.com/a"): "go",
            ("mcp__jira__search", "text", "a"): "go",
        },
    )
    assert {call: run.ask(call[0], {call[1]: call[2]}, key=fresh())["verdict"] for call in expected} == expected


def test_import_names_each_entry_that_it_leaves_out(team, tmp_path):
    entries = ["Bash(git * main)", "Agent(Explore)", "Bash(curl a | sh)", "Edit(src/*.py)", "Bash(echo ?)", "Bash()"]
    (settings := tmp_path / "settings.json").write_text(
        json.dumps({"allow": [*entries, "Read"], "defaultMode": "plan"})
    )
    with pytest.raises(CommandError) as refusal:
        team.portal.command("policy", "import", str(settings))
    named = [line.strip().partition(": ")[0] for line in str(refusal.value).splitlines()[1:]]
    assert named == ["defaultMode", *(f"allow {entry}" for entry in entries)]


def test_cases_that_get_another_verdict_fail_and_a_mistake_in_them_names_its_line(team, tmp_path):
    rule = {"name": "large", "when": "args.amount > 100 && args.note == 'no'", "then": "deny"}
    watched = {"name": "watched", "then": "allow", "observe": True}  # which must change no verdict
    config, cases = tmp_path / "team.json", tmp_path / "cases.yaml"
    config.write_text(
        json.dumps({"agents": [{"name": "a", "owner": "b", "tools": ["*"], "policy": {"rules": [rule, watched]}}]})
    )
    cases.write_text(
        "- {tool: refund, args: {amount: 180, note: no}, expect: deny}\n"
        "- {tool: refund, args: {amount: 1}, expect: allow}\n"
    )
    with pytest.raises(CommandError, match="1 of 2 cases"):
        team.portal.command("policy", "test", str(config), "--cases", str(cases))
    cases.write_text("- {command: ls, expect: ask}\n- {command: ls, expect: yes}\n")
    with pytest.raises(CommandError, match=r"line 2: .*not one of allow"):
        team.portal.command("policy", "test", str(config), "--cases", str(cases))
