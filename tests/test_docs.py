"""The manual's examples run, and what it names exists."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from approvals.contract.events import TYPES
from tests.support.api import Caller
from tests.support.operator import apply
from tests.support.portal import ROOT, eventually
from tests.support.receivers import SECRET

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.needs("curl")
def test_the_quickstart_and_the_curl_example_hold_a_refund_until_it_is_approved(own_portal, tmp_path):
    (tmp_path / "team.yaml").write_text(blocks("quickstart.md", "yaml")[0])
    script = blocks("quickstart.md", "sh")[0] + blocks("api.md", "sh")[0]
    env = {
        **own_portal.start().env,
        "URL": own_portal.url,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    own_portal.apply(blocks("quickstart.md", "yaml")[0])
    owner = Caller(
        own_portal.send, "support-lead", own_portal.command("token", "create", "--person", "support-lead").strip()
    )

    with subprocess.Popen(["sh", "-ec", script], env=env, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as shell:
        [pending] = eventually(lambda: owner.get("/approvals")["results"])
        owner.decide(pending["token"], "approve")
        assert "Make the refund here" in shell.stdout.read()
    assert (shell.returncode, owner.get(f"/runs/{pending['run']}/steps")["results"][0]["state"]) == (0, "done")


def test_the_sample_configuration_applies(db):
    assert "Created agent research-bot" in apply(blocks("configuration.md", "yaml")[0])


def test_the_sample_policy_and_its_trial_work(team, tmp_path, monkeypatch):
    team.agent.open().ask("refund", {"order": "ORD-3300", "amount": 9000})
    sample = yaml.safe_load(blocks("policy.md", "yaml")[0])
    draft = {"name": team.agent.name, "owner": team.owner.name, "tools": ["*"], "policy": sample}
    (tmp_path / "team.yaml").write_text(json.dumps({"agents": [draft]}))
    monkeypatch.chdir(tmp_path)
    assert "1 of 1 steps" in team.portal.command(*shlex.split(blocks("policy.md", "sh")[0])[1:])


def test_the_sample_retention_erasure_and_hold_work(team):
    assert "audit: retention" in apply(blocks("erasure.md", "yaml")[0])
    run, printed = team.agent.open(), [""]
    run.post("finish", outcome="completed")
    for line in "".join(blocks("erasure.md", "sh")).splitlines():
        filled = {"RUN": run.id, "refund-bot": team.agent.name, "ID": printed[-1][:8]}
        printed.append(team.portal.command(*(filled.get(word, word) for word in shlex.split(line)[1:])))
    assert [printed[n].split()[0] for n in (1, 2, 3, 5)] == ["Would", "Erased", "Placed", "Lifted"]


def test_the_sample_destinations_and_the_sample_sleep_work(team, monkeypatch):
    monkeypatch.setenv("SLACK_URL", "slack://TAAA/BBBB/CCCC")
    monkeypatch.setenv("WEBHOOK_SECRET", SECRET)
    assert "Created agent refund-bot" in apply(blocks("notifications.md", "yaml")[0])
    team.configure(**yaml.safe_load(blocks("dormancy.md", "yaml")[0]))
    asleep = team.agent.open().post("sleep", **json.loads(blocks("dormancy.md", "json")[0]))
    assert (asleep["verdict"], asleep["budget"]["count"]["left"]) == ("dormant", 2)


def test_the_sample_declaration_opens_a_run(team):
    assert team.agent.request("POST", "/runs", content=blocks("control.md", "json")[0]).status_code == 201


def test_every_event_type_is_listed_with_its_fields():
    rows = re.findall(r"^\| `(\w+\.\w+)` \|(.*)\|$", (ROOT / "docs" / "journal.md").read_text(), re.MULTILINE)
    listed = {name: tuple(re.findall(r"`(\w+)`", fields)) for name, fields in rows}
    assert listed == {name: event.__struct_fields__ for name, event in TYPES.items()}


def test_the_tests_named_for_the_twelve_controls_exist():
    table = (ROOT / "docs" / "control.md").read_text().partition("| Control |")[2]
    controls = [re.findall(r"`(test_\w+)`", row) for row in table.splitlines()[2:] if row.startswith("|")]
    defined = {
        name for file in (ROOT / "tests").rglob("test_*.py") for name in re.findall(r"def (\w+)", file.read_text())
    }
    assert [bool(named) and set(named) <= defined for named in controls] == [True] * 12


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
