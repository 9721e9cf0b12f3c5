import pytest
from msgspec.structs import replace

from approvals import models
from approvals.access import Caller
from approvals.commands import configuration, tokens
from approvals.domain.records import AgentSettings, Budget
from approvals.domain.refusals import Invalid
from approvals.domain.team.configuration import Configuration
from tests.support.team import LARGE_REFUND


def test_an_agents_page_sums_up_its_policy_and_warns_of_a_quorum_out_of_reach(team, visit):
    team.set_rules({**LARGE_REFUND, "quorum": 3}, {"name": "no wires", "tool": "wire.*", "then": "deny"}, default="ask")
    path = f"agents/{team.name('bot')}/"
    text = visit("auditor").get(path).text
    for words in (
        "needs 3 votes, and only",
        "no wires deny",
        "It has 2 rules. When none matches, its owner or a backup must approve.",
        "escalates every 15 minutes, and expires after 1 day",
        "Only the agent's owner and backups may pause it.",
    ):
        assert words in text
    assert path in visit("backup").get("agents/").links
    assert (path in visit("outsider").get("agents/").links, visit("outsider").get(path).status) == (False, 404)


def test_an_agent_is_paused_and_resumed(team, visit):
    path = f"agents/{team.name('bot')}/"
    assert visit("auditor").post(f"{path}pause/", reason="No", grace_seconds=0).status == 403
    assert "“Odd refunds”" in visit("admin").get(f"{path}pause/").send(reason="Odd refunds").text
    assert visit("admin").get(f"{path}resume/").status == 403
    form = visit("owner").get(f"{path}resume/")
    visit("backup").get(f"{path}pause/").send(reason="Worse than we thought")
    stale = form.send(reason="Fixed")
    assert team.agent.open().ask("search")["verdict"] == "paused"
    stale.send()
    assert team.agent.open().ask("search")["verdict"] == "go"


def test_only_an_administrator_pauses_everything_and_everyone_sees_it(team, visit):
    assert visit("owner").post("pause/", reason="No", grace_seconds=0).status == 403
    visit("admin").get("pause/").send(reason="Incident 7")
    run = team.agent.open()
    assert run.ask("search")["verdict"] == "paused"
    for who, path in (("outsider", "inbox/"), ("owner", "password_change/"), ("auditor", "audit/")):
        page = visit(who).get(path)
        assert ("Every agent is paused" in page.text, "resume/" in page.links) == (True, False)
    assert visit("owner").post("resume/", reason="No", seq=9).status == 403
    assert "Every agent is paused" not in visit("admin").get("resume/").send(reason="Over").text
    assert run.ask("search")["verdict"] == "go"


def settings_of(name):
    return models.Agent.objects.get(pk=name).record.settings


def test_an_agent_is_added_and_never_replaces_another(team, visit):
    form, owner = visit("admin").get("agents/-/add/"), team.name("owner")
    typed = {"name": "add", "owner": owner, "tools": "refund\r\nemail.*", "dormancy__max_count": "", "reason": "New"}
    assert form.send(**typed).path == "agents/add/"
    assert "already" in form.send(**{**typed, "tools": "*"}).text
    assert settings_of("add") == AgentSettings(
        owner=owner, tools=("refund", "email.*"), dormancy=Budget(max_count=None, per=8 * 86400, each_run=True)
    )


def test_an_edit_changes_what_was_typed_and_keeps_everything_else(team, visit):
    name = team.name("bot")
    team.subagent()
    team.set_person("backup", active=False)
    team.configure(backups=[team.name("outsider"), team.name("backup")], notify=[{"email": "team@example.com"}])
    form = visit("admin").get(f"agents/{name}/edit/")
    team.configure(escalation={"expire": "2h"}, policy={"default": "deny"})
    before = settings_of(name)
    form.send(escalation__after="5 min", reason="Faster")
    assert settings_of(name) == replace(before, escalation=replace(before.escalation, after=300))
    assert "Someone else has changed this to: 2h" in form.send(escalation__expire="3h", reason="Slower").text


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"tools": "refund, email"}, "is not one tool's name"),
        ({"limits__lease": "1.5h"}, "is not a duration"),
        ({"dormancy__max_count": "", "dormancy__max_total": ""}, "Limit the sleeps"),
        ({"reason": ""}, "Pick a reason"),
    ],
)
def test_a_mistake_changes_nothing_and_keeps_what_was_typed(team, visit, typed, problem):
    name = team.name("bot")
    before = settings_of(name)
    page = visit("admin").get(f"agents/{name}/edit/").send(**{"escalation__after": "7m", "reason": "Why", **typed})
    assert (problem in page.text, page.form()["escalation__after"], settings_of(name)) == (True, "7m", before)


@pytest.mark.parametrize(("tools", "said"), [("refund", "asks before every call"), ("", "is denied every call")])
def test_a_new_agents_page_says_what_becomes_of_its_calls(team, visit, tools, said):
    assert said in visit("admin").get("agents/-/add/").send(name=team.name("new"), tools=tools, reason="A trial").text


def test_an_agent_that_was_made_by_mistake_is_retired_and_can_come_back(team, visit):
    admin, name, caller = visit("admin"), team.name("Typo-Bot"), Caller.person(team.name("admin"))
    path, settings = f"agents/{name}/", AgentSettings(owner=team.name("owner"))
    configuration.add(caller, name, settings, "A slip")
    token = tokens.create(caller, agent=name, reason="Trying it")
    assert "It was retired on" in admin.get(f"{path}retire/").send(reason="A slip").text
    assert tokens.from_header(f"Bearer {token}") is None
    assert (path in admin.get("agents/").links, path in admin.get("agents/?state=retired").links) == (False, True)
    assert name not in configuration.current(caller).agents
    assert configuration.apply(caller, Configuration(agents={name: settings}), "An old file").retired == [name]
    with pytest.raises(Invalid, match="is retired"):
        tokens.create(caller, agent=name, reason="Again")

    configuration.add(caller, name.lower(), settings, "As it was meant")
    assert "differ by more than case" in admin.get(f"{path}reinstate/").send(reason="Needed").text
    admin.get(f"agents/{name.lower()}/retire/").send(reason="No, the first")
    assert "It has no working token" in admin.get(f"{path}reinstate/").send(reason="Needed").text
    assert path in admin.get("agents/").links


def test_an_agent_in_use_is_not_retired_and_a_retired_one_keeps_no_grant(team, visit):
    team.subagent()
    run, form = team.agent.open(), visit("admin").get(f"agents/{team.name('bot')}/retire/")
    assert "It has open runs" in form.send(reason="Old").text
    assert "delegates to it" in visit("admin").get(f"agents/{team.name('helper')}/retire/").send(reason="Old").text
    team.owner.control(run, "abort")
    team.grant()
    assert "You retired the agent" in form.send(reason="Old").text
    assert [bool(grant.revoked_at) for grant in models.Grant.objects.filter(agent=team.name("bot"))] == [True]
