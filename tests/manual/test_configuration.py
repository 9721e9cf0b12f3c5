"""The manual's config files and request bodies, given to the portal in this process."""

import json

import pytest
import yaml

from tests.support.manual import sample, snippet
from tests.support.operator import apply, command
from tests.support.portal import ROOT
from tests.support.receivers import SECRET

pytestmark = pytest.mark.one_database


def test_the_policy_asks_two_people_about_a_very_large_refund(team):
    for who in ("owner", "backup"):
        team.set_person(who, groups=["finance"])
    team.configure(policy=yaml.safe_load(snippet("approvers/policy.md", "name: split refund")))
    held = team.agent.open().ask("refund", {"order": "ORD-3300", "amount": 9000})
    assert held["rules"] == ["large refund", "very large refund", "split refund"]
    assert [who.decide(held, "approve")["status"] for who in (team.owner, team.backup)] == ["pending", "approved"]


def test_the_rules_about_parts_and_the_coding_policy_apply(team):
    team.configure(policy=yaml.safe_load(snippet("approvers/parts.md", "dialect: postgres")))
    run = team.agent.open(project="/srv/shop")
    assert [run.ask("query", {"statement": sql}, key=sql)["verdict"] for sql in ("SELECT 1", "DELETE FROM a")] == [
        "go",
        "denied",
    ]
    team.configure(policy=yaml.safe_load(snippet("approvers/parts.md", "use: coding")))
    assert run.ask("Bash", {"command": "ls && fly status"})["verdict"] == "go"


def test_the_cases_pass_and_permissions_are_imported(db, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude" / "settings.json").write_text('{"permissions": {"allow": ["Bash(ls *)"]}}')
    monkeypatch.chdir(tmp_path)
    tested, imported = (command(*line.split()[1:]) for line in snippet("approvers/parts.md", "--cases").splitlines())
    assert ("All 4 cases" in tested, "command: [ls]" in imported) == (True, True)


def test_the_audit_settings_apply(db):
    apply(snippet("auditors/erasure.md", "retention:"))
    assert yaml.safe_load(command("config"))["audit"]["retention"] == "183d"
    apply(snippet("auditors/evidence.md", "checkpoint_every:"))
    assert "audit-archive@example.com" in command("config")


def test_the_destinations_apply(db, monkeypatch):
    monkeypatch.setenv("SLACK_URL", "slack://TAAA/BBBB/CCCC")
    monkeypatch.setenv("WEBHOOK_SECRET", SECRET)
    assert "Created agent refund-bot" in apply(snippet("operators/notifications.md", "$SLACK_URL"))


def test_the_sleep_fits_the_budget(team):
    apply(snippet("operators/configuration.md", "name: research-bot"))
    team.configure(**yaml.safe_load(snippet("agents/dormancy.md", "max_count:")))
    asleep = team.agent.open().post("sleep", **json.loads(snippet("agents/dormancy.md", '"night-1"')))
    assert (asleep["verdict"], asleep["budget"]["count"]["left"]) == ("dormant", 2)


def test_the_declaration_opens_a_run(team):
    assert (
        team.agent.request("POST", "/runs", content=snippet("approvers/control.md", '"pause_points"')).status_code
        == 201
    )


def test_the_alert_is_one_of_those_shipped():
    [shown] = yaml.safe_load(sample("operators/monitoring.md", "- alert:"))
    [group] = yaml.safe_load((ROOT / "deploy" / "alerts.yaml").read_text())["groups"]
    assert any(shown.items() <= rule.items() for rule in group["rules"])
