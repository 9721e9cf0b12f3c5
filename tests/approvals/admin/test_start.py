from approvals import models
from tests.support.team import REFUND


def test_naming_an_agent_never_replaces_one(team, visit):
    form = visit("admin").get("start/")
    assert "already" in form.send(name=team.name("bot")).text
    assert "is not an agent's name" in form.send(name="refund bot").text
    assert models.Agent.objects.get().record.owner == team.name("owner")


def test_an_administrator_who_is_no_approver_is_shown_how_to_become_one(team, visit):
    team.set_person("admin", roles=["administrator"])
    assert f"people/{team.name('admin')}/edit/" in visit("admin").get("start/").links


def test_the_snippets_use_the_public_address_and_a_reload_makes_no_token(visit, settings):
    page = visit("admin").get("start/").send(name="first")
    settings.AGENTPAUSE_PUBLIC_URL = "https://portal.example.com"
    shown = page.send().text
    assert '"https://portal.example.com/api/v1/$@"' in shown
    assert 'Agent("https://portal.example.com")' in shown
    assert ("AGENTPAUSE_TOKEN=" in page.send().text, models.Token.objects.count()) == (False, 1)


def test_the_page_gives_no_vote_on_someone_elses_agent(team, visit):
    run = team.agent.open()
    vote = {"decision": "approve", "approval": run.ask("refund", REFUND)["approval"], "reason": "Trying"}
    assert visit("admin").post(f"start/{team.name('bot')}/", **vote).status == 403
    assert run.status == "waiting"
