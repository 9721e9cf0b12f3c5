from tests.support.team import LARGE_REFUND


def test_an_agents_page_puts_its_policy_in_sentences(team, visit):
    team.set_rules({**LARGE_REFUND, "quorum": 2}, {"name": "no wires", "tool": "wire.*", "then": "deny"}, default="ask")
    path = f"agents/{team.name('bot')}/"
    text = visit("auditor").get(path).text
    for words in (
        "When it calls refund and args.amount > 100, 2 of its owner and backups must approve.",
        "When it calls wire.*, the call is denied.",
        "When no rule matches, its owner or a backup must approve.",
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
    for who, path in (("outsider", "inbox/"), ("owner", "password_change/"), ("auditor", "audit/entry/")):
        page = visit(who).get(path)
        assert ("Every agent is paused" in page.text, "resume/" in page.links) == (True, False)
    assert visit("owner").post("resume/", reason="No", seq=9).status == 403
    assert "Every agent is paused" not in visit("admin").get("resume/").send(reason="Over").text
    assert run.ask("search")["verdict"] == "go"
