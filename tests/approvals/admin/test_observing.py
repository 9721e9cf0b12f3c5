import re

from tests.support.api import fresh
from tests.support.team import LARGE_REFUND, REFUND

NEVER = {"name": "never", "tool": "wipe", "then": "deny"}


def would(run):
    return [step["would"] for step in run.steps().values()]


def test_an_observed_agents_calls_all_go_with_what_policy_would_have_said_until_it_is_paused(team, ledger):
    team.configure(
        mode="observe", tools=["refund", "wipe"], policy={"default": "allow", "rules": [LARGE_REFUND, NEVER]}
    )
    run = team.agent.open()
    for tool, args in [("refund", {"amount": 1}), ("refund", REFUND), ("wipe", {}), ("email", {})]:
        assert run.act(ledger, tool, args, key=fresh())["mode"] == "observe"
    assert (len(ledger), would(run), team.agent.get("/token")["mode"]) == (
        4,
        ["allow", "ask", "deny", "deny"],
        "observe",
    )
    assert run.ask("refund", {"amount": 1}, ask=True)["verdict"] == "wait"
    team.owner.control(run, "pause")
    assert run.ask("wipe")["verdict"] == "paused"


def test_the_policy_of_an_agent_above_still_binds_an_observed_subagent(team):
    held = team.agent.open().child(team.subagent(mode="observe")).ask("refund", REFUND)
    assert (held["verdict"], "mode" in held) == ("wait", False)


def test_an_observed_rule_changes_no_verdict(team, ledger):
    allow = {"name": "emails", "tool": "email", "then": "allow", "observe": True}
    team.set_rules(
        {**NEVER, "observe": True}, {"name": "ok", "tool": ["wipe", "read"], "then": "allow"}, allow, default="ask"
    )
    run = team.agent.open()
    assert [run.act(ledger, tool)["verdict"] for tool in ("wipe", "read", "email")] == ["go", "go", "wait"]
    assert would(run) == ["deny", None, None]


def test_an_administrator_observes_adds_the_proposed_rules_after_a_replay_and_enforces(team, visit, ledger):
    team.configure(policy={"use": "coding"})
    admin, below = visit("admin"), f"agents/{team.name('bot')}/"
    admin.get(below + "observe/").send(reason="A first week")
    run = team.agent.open(project="/srv/shop")
    for command in ["fly status --json", "ls; fly status", "git push -f", "rm -rf /", "<b>x</b>"]:
        run.act(ledger, "Bash", {"command": command}, key=command)
    run.act(ledger, "mcp__jira__search")
    for path in (below, below + "policy/", "agents/", "runs/", f"runs/{run.id}/"):
        assert "observed" in visit("owner").get(path).text, path
    assert [f"Only observed: {team.name('bot')}" in visit(who).get("").text for who in ("owner", "outsider")] == [1, 0]
    page = visit("owner").get(below + "observed/")
    assert "would hold 5 and deny 1" in page.text
    assert 'fly status Bash (command: "ls; fly status") 2 calls ask by the default' in page.text

    proposed = admin.get(below + "policy/proposed/")
    ticks = re.findall(r'name="rules" value="(\w+)"', proposed.html)
    review = proposed.send(rules=ticks)
    assert (len(ticks), "3 of 6 steps" in review.text) == (2, True)
    [save] = [button["value"] for button in review.buttons if button.get("name") == "reviewed"]
    review.send(reviewed=save, reason="Routine")
    assert "would hold 2 and deny 1" in admin.get(below + "enforce/").send(reason="Ready").text
    verdicts = [
        run.ask("Bash", {"command": text}, key=fresh())["verdict"]
        for text in ("fly status", "fly status -x", "git push -f")
    ]
    assert verdicts == ["go", "wait", "denied"]


def test_calls_that_different_rules_would_hold_for_a_path_have_a_row_each(team, visit, ledger):
    team.configure(mode="observe", policy={"use": "coding"})
    run = team.agent.open(project="/srv/shop")
    for command in ["cat .env", "ls > /tmp/out"]:
        run.act(ledger, "Bash", {"command": command}, key=command)
    page = visit("owner").get(f"agents/{team.name('bot')}/observed/")
    assert '"cat .env") 1 call ask by “credentials”' in page.text
    assert '/tmp/out") 1 call ask by “outside the project”' in page.text


def test_a_proposed_rule_allows_no_other_words_than_were_seen(team, visit, ledger):
    team.configure(mode="observe", policy={"use": "coding"})
    admin, below, run = visit("admin"), f"agents/{team.name('bot')}/", team.agent.open(project="/srv/shop")
    seen = ['dbtool -c "select 1"', "fly status", "warehouse --query='select \"é\"'"]
    for command in seen:
        run.act(ledger, "Bash", {"command": command}, key=command)
    proposed = admin.get(below + "policy/proposed/")
    review = proposed.send(rules=re.findall(r'name="rules" value="(\w+)"', proposed.html))
    [save] = [button["value"] for button in review.buttons if button.get("name") == "reviewed"]
    review.send(reviewed=save, reason="Routine")
    admin.get(below + "enforce/").send(reason="Ready")
    others = ['dbtool -c "drop table users"', "fly status other-app", "warehouse --query=drop", 'dbtool -c "$X"']
    verdicts = [run.ask("Bash", {"command": text}, key=fresh())["verdict"] for text in (*seen, *others)]
    assert verdicts == ["go"] * 3 + ["wait"] * 4
