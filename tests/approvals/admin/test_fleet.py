"""Many developers' calls under one agent."""

import base64
import hashlib
import secrets

import pytest

from tests.support.api import Caller
from tests.support.team import LARGE_REFUND, REFUND

CONFIRM = {"name": "own", "tool": "refund", "then": "ask", "confirm": True}


@pytest.fixture
def developer(team):
    """The agent, as it acts for someone who has no role."""
    team.set_person("dev", roles=[], groups=["developers"])
    return team.caller("agent", "bot", "--for", team.name("dev"))


def test_a_developer_confirms_their_own_call_and_nobody_does_that_for_them(team, visit, developer):
    team.set_rules(CONFIRM)
    run = developer.open()
    held = run.ask("refund", REFUND)
    team.owner.decide(held, "approve", expect=403)
    developer.decide(held, "approve", expect=403)
    assert f"approvals/{held['approval']}/" in visit("dev").get("inbox/").links
    visit("dev").request(held).send("approve", reason="I meant it")
    assert run.ask("refund", REFUND)["verdict"] == "go"
    assert [entry["data"]["confirms"] for entry in run.journal() if entry["type"] == "approval.approved"] == [True]
    assert "confirmed their own" in visit("owner").run(run).text


def test_a_confirmation_is_no_vote_under_another_rule_even_from_an_approver(team):
    team.set_rules(CONFIRM, {**LARGE_REFUND, "approvers": [team.name("backup"), team.name("owner")]})
    held = team.caller("agent", "bot", "--for", team.name("backup")).open().ask("refund", REFUND)
    assert team.backup.decide(held, "approve")["status"] == "pending"
    assert team.owner.decide(held, "approve")["status"] == "approved"


def test_a_developer_cannot_steer_their_way_past_another_rule(team, developer):
    team.set_rules(CONFIRM, LARGE_REFUND)
    run, small = developer.open(), {**REFUND, "amount": 5}
    team.caller("person", "dev").decide(run.ask("refund", small), "steer", args=REFUND)
    assert run.ask("refund", small)["verdict"] == "wait"


def test_nor_into_a_call_that_someone_else_was_to_decide(team, developer):
    team.set_rules({**CONFIRM, "when": "args.amount > 100"}, LARGE_REFUND)
    run = developer.open()
    held = run.ask("refund", REFUND)
    team.caller("person", "dev").decide(held, "steer", args=REFUND)
    assert run.ask("refund", REFUND)["verdict"] == "wait"


def test_with_nobody_to_confirm_it_the_owner_is_asked(team):
    team.set_rules(CONFIRM)
    assert team.owner.decide(team.agent.open().ask("refund", REFUND), "approve")["status"] == "approved"


def test_a_group_is_a_backup_for_as_long_as_someone_is_in_it(team, visit):
    team.configure(backups=["group:leads"])
    team.set_person("outsider", groups=["leads"])
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    assert f"approvals/{held['approval']}/" in visit("outsider").get("inbox/").links
    assert team.name("bot") in visit("outsider").get("agents/").text
    team.outsider.decide(held, "approve")
    team.set_person("outsider", groups=[])
    assert (run.ask("refund", REFUND)["verdict"], team.outsider.get("/runs")["results"]) == ("wait", [])


def test_a_grant_made_from_a_request_is_for_that_person_and_that_project(team, visit, developer):
    team.set_rules(default="ask")
    call, other = (
        ("Bash", {"command": "cd ops && make migrate"}),
        team.caller("agent", "bot", "--for", team.name("outsider")),
    )
    page = visit("owner").allow_similar(developer.open(project="/srv/test").ask(*call)["approval"])
    assert f"for {team.name('dev')} in /srv/test" in page.text
    places = [(developer, "/srv/test"), (developer, "/srv/live"), (other, "/srv/test"), (team.agent, None)]
    assert [agent.open(project=project).ask(*call)["verdict"] for agent, project in places] == ["go", *["wait"] * 3]


def test_lists_name_the_person_and_the_project_and_filter_by_them(team, visit, developer):
    developer.open(intent="Theirs", project="/srv/shop").ask("refund", REFUND)
    team.agent.open(intent="Another", project="/srv/blog").ask("refund", REFUND)
    for path in ("runs/", "approvals/"):
        for query in ({"person": team.name("dev")}, {"project": "/srv/shop"}):
            text = visit("owner").get(path, **query).text
            assert (f"for {team.name('dev')} in /srv/shop" in text, "Another" in text) == (True, False)
    assert [run["intent"] for run in team.owner.get("/runs", project="/srv/shop")["results"]] == ["Theirs"]


def test_the_decision_page_marks_the_part_that_was_held_unless_that_could_unmask_a_credential(team, visit):
    team.configure(policy={"use": "coding"}, secret_fields=[])
    run = team.agent.open(project="/srv/shop")
    page = visit("owner").request(run.ask("Bash", {"command": "ls && git push origin '<b>'"}))
    assert "<mark><bdi>git push origin &#x27;&lt;b&gt;&#x27;</bdi></mark>" in page.html
    assert "This publishes commits." in page.text
    team.configure(secret_fields=["command"])
    assert "hunter2" not in visit("owner").request(run.ask("Bash", {"command": "login hunter2"}, key="b")).html


def test_a_developer_signs_a_terminal_in_with_its_code_once(team, visit, developer):
    digest = hashlib.sha256((secret := secrets.token_hex(32)).encode()).hexdigest()
    code = base64.b32encode(hashlib.sha256(digest.encode()).digest()).decode()[:8]
    link, terminal = (
        f"tokens/connect/?agent={team.name('bot')}&digest={digest}",
        Caller(team.portal.send, "", f"ap_{digest[:12]}_{secret}"),
    )
    assert visit("dev").post(link, code=code).status == 403
    team.configure(used_by=["group:developers"])
    assert visit("outsider").post(link, code=code).status == 403
    assert "not the code" in visit("dev").post(link, code="AAAA-AAAA").text
    terminal.get("/token", expect=401)
    visit("dev").post(link, code=f" {code[:4]}-{code[4:]} ".lower())
    assert terminal.get("/token")["acts_for"] == team.name("dev")
    assert "has been used" in visit("dev").post(link, code=code).text
    team.set_person("dev", roles=[], groups=[])
    terminal.get("/token", expect=401)
    assert developer.get("/token")["acts_for"] == team.name("dev")


def test_a_rule_about_a_part_survives_its_form_and_a_shipped_one_can_be_overridden(team, visit):
    team.configure(policy={"use": "coding"})
    path = f"agents/{team.name('bot')}/policy/rule/?name=force+push"
    admin = visit("admin")
    form = admin.get(path).form() | {
        "then": "ask",
        "reason": "We rebase",
        "over": "5",
        "per": "Week",
        "each_person": "on",
    }
    [save] = [button["value"] for button in admin.post(path, **form).buttons if button.get("name") == "reviewed"]
    text = admin.post(path, **form, reviewed=save).text
    assert (
        "it runs git push with --force, -f or --mirror, and that takes "
        "the number of such calls for one person in the calendar week (UTC) over 5" in text
    )
    assert "This changes nothing" in admin.post(path, **admin.get(path).form()).text
