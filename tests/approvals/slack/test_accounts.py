"""Linking, the slash command, and setting the app up."""

import os
import subprocess
import sys

import pytest

from approvals import models
from tests.approvals.admin.visitor import Visitor
from tests.support.manual import snippet
from tests.support.slack import APP_TOKEN, BOT_TOKEN

slow = pytest.mark.slow


def account_of(team, who):
    return models.Person.objects.get(username=team.name(who)).slack


def test_a_code_links_one_account_once_and_applying_a_file_keeps_the_link(team, user, get_code):
    code, first, second = get_code("owner"), user("U1"), user("U2")
    user("U3", workspace="T0OTHER").command(code)
    first.command(f" {code.upper().replace('LINK', 'link')} ")
    second.command(code)
    first.command(get_code("backup"))
    team.set_person("owner", groups=["finance"])
    assert (account_of(team, "owner"), account_of(team, "backup")) == ("T0HOME:U1", None)
    assert ("wrong, used or too old" in second.told[0], "linked to someone else" in first.told[1]) == (True, True)
    Visitor(team.name("owner")).get("my-notifications/slack/").send(unlink="")
    assert account_of(team, "owner") is None


@slow
@pytest.mark.parametrize("what", ["time", "password", "deactivation"])
def test_a_code_ends_with_time_and_with_its_persons_sessions(team, user, get_code, clock, what):
    code = get_code("backup")
    {
        "time": lambda: clock(601),
        "password": lambda: team.password_for("backup"),
        "deactivation": lambda: team.set_person("backup", active=False),
    }[what]()
    user("U1").command(code)
    assert account_of(team, "backup") is None


@slow
def test_starting_an_account_over_ends_its_link(team, owner):
    team.portal.command("invite", team.name("owner"), "--start-over", "--reason", "Their laptop was stolen")
    assert account_of(team, "owner") is None


def test_an_agent_is_paused_by_command_and_a_replay_does_not_pause_it_again(team, owner, link):
    path, outsider = f"/agents/{team.agent.name}", link("outsider")
    outsider.command(f"pause {team.agent.name}")
    assert (outsider.told[-1], team.owner.get(f"{path}/pause")["pauses"]) == ("No such agent.", [])
    owner.command(f"pause {team.agent.name} It floods us")
    paused = team.owner.get(f"{path}/pause")
    assert (paused["pause"]["reason"], paused["pause"]["by"]["name"]) == ("In Slack: It floods us", team.owner.name)
    assert owner.told[-1].startswith(f"You paused {team.agent.name}.")
    team.owner.post(f"{path}/resume", reason="Mended", seq=paused["seq"])
    owner.send(owner.last)
    owner.command("pause")
    assert (team.owner.get(f"{path}/pause")["pauses"], "pause AGENT" in owner.told[-1]) == ([], True)


@slow
def test_the_settings_page_tests_each_token(team, slack, settings):
    page = Visitor(team.name("admin")).get("settings/slack/")
    assert ("socket_mode_enabled: true" in page.text, slack.calls) == (True, [])
    tested = page.send()
    assert ("in the workspace Home" in tested.text, "offers a Socket Mode" in tested.text) == (True, True)
    assert not [token for token in (BOT_TOKEN, APP_TOKEN) if token in tested.html]
    slack.scopes, settings.AGENTPAUSE_SLACK_APP_TOKEN = "commands", "xapp-revoked"
    tested = page.send()
    assert ("It lacks chat:write" in tested.text, "does not accept the token" in tested.text) == (True, True)


@slow
def test_the_manuals_configuration_applies(team):
    team.portal.apply(snippet("operators/slack.md", "slack_dm_arguments"))
    settings = models.Agent.objects.get(name="refund-bot").settings
    assert (settings.slack_dm_arguments, [one.id for one in settings.notify]) == (True, ["slack:C0123456789"])


@slow
@pytest.mark.one_database
@pytest.mark.parametrize(
    ("changed", "cause"), [({}, "Install agentpause-server[slack]"), ({"AGENTPAUSE_SLACK_APP_TOKEN": ""}, "xapp-")]
)
def test_start_up_refuses_without_the_sdk_or_with_one_token(slack, tmp_path, changed, cause):
    without_sdk = "import sys; sys.modules['slack_sdk'] = None; from agentpause.cli import main; main()"
    env = {**os.environ, **slack.variables, **changed, "AGENTPAUSE_HOME": str(tmp_path)}
    env["DJANGO_SETTINGS_MODULE"] = "agentpause.settings"
    done = subprocess.run([sys.executable, "-c", without_sdk, "check"], env=env, capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (1, True)
