import re
from datetime import UTC, datetime
from html import unescape

import pytest
import time_machine

from approvals.admin.overview import window
from approvals.selectors import visible_history
from tests.approvals.admin.test_run import runs_on
from tests.support.team import REFUND


def part(page, name):
    """The words of one of the page's cards."""
    html = re.search(rf'<section[^>]* id="{name}">(.*?)</section>', page.html, re.S)[1]
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


@pytest.fixture
def noon():
    with time_machine.travel(datetime(2031, 3, 20, 12, 2, tzinfo=UTC), tick=False) as traveller:
        yield traveller.shift


def test_what_needs_me_comes_first_and_each_row_leads_to_its_form(team, visit):
    run = team.agent.open()
    for number in range(4):
        run.ask("refund", REFUND, key=f"refund{number}")
    held = [run.ask("email", key=f"email{number}", ask=True)["approval"] for number in range(2)]
    run.ask("refund", {"amount": 1}, key="small", ask=True)
    run.report("email", run.ask("email"), "unknown")
    team.agent.control(team.agent.open(), "pause")

    page = visit("owner").get("")
    assert part(page, "needs").startswith("Needs you now 7 requests to decide 1 unknown outcome 1 escalation")
    assert [link for link in page.links if re.match(r"approvals/\w", link)] == [f"approvals/{t}/" for t in held]
    assert "4 requests to run refund" in part(page, "needs")
    assert sum("inbox/group/" in link for link in page.links) == 1
    assert [sum(kind in link for link in page.links) for kind in ("/steps/", "escalations/")] == [1, 1]
    assert ("(9) Overview" in page.text, "inbox/#unknown" in page.links) == (True, True)
    assert "Nothing needs you" in visit("admin").get("").text
    assert "needs you" not in visit("auditor").get("").text.lower()


def test_each_status_counts_the_runs_of_the_list_that_it_links_to(team, visit, clock):
    team.agent.open().ask("refund", REFUND)
    team.agent.open().sleep(team.name("backup"))
    team.agent.open(heartbeat_seconds=1)
    team.owner.control(team.agent.open(heartbeat_seconds=1), "pause")
    team.owner.control(team.agent.open(), "abort")
    for _ in range(2):
        team.agent.open().post("finish", outcome="completed")
    clock(5)
    owner = visit("owner")
    tiles = re.findall(r'href="/admin/runs/\?(\w+)=(\w+)"><span class="figure">(\d+)', owner.get("").html)
    counts = {state: int(count) for _, state, count in tiles}
    assert {state: count for state, count in counts.items() if count} == {
        **{"waiting": 1, "dormant": 1, "paused": 1, "lost": 2},
        **{"completed": 2, "aborted": 1},
    }
    assert {state: len(runs_on(owner.get("runs/", **{name: state}))) for name, state, _ in tiles} == counts


def test_the_charts_give_their_figures_in_words_and_widen_with_the_history(team, visit, noon):
    for seconds, decision in ((30, "approve"), (90, "deny"), (120, "approve"), (600, "approve")):
        held = team.agent.open().ask("refund", REFUND)
        noon(seconds)
        team.owner.decide(held, decision)

    page = visit("owner").get("")
    assert "in the last hour All decisions 3 approved 1 denied" in part(page, "decided")
    assert part(page, "decided").endswith("Expired 12:00 1 0 0 1 0 12:05 1 0 0 0 0 12:15 1 0 0 0 0")
    assert "Half within 1 min 30 s 9 in 10 within 10 min Under 1 min 1 1 to 5 min 2 5 to 15 min 1" in part(
        page, "waits"
    )

    team.agent.open().ask("refund", REFUND)
    noon(3 * 3600)
    assert "in the last 24 hours" in part(visit("owner").get(""), "decided")
    noon(2 * 86400)
    page = visit("owner").get("")
    assert part(page, "decided").endswith("20 Mar 3 0 0 1 0 22 Mar 0 0 0 0 1")
    assert "over 4 decisions" in part(page, "waits")
    noon(14 * 86400)
    assert "Nobody has decided a request in the last 14 days" in visit("owner").get("").text


@pytest.mark.parametrize(("cap", "most", "kept"), [("MOST_KEPT", 2, 2), ("MOST_READ", 2, 3)])
def test_a_busy_portal_admits_where_its_figures_start(team, visit, noon, monkeypatch, cap, most, kept):
    for _ in range(4):
        noon(60)
        run = team.agent.open()
        team.owner.decide(run.ask("refund", REFUND), "deny")
        run.post("finish", outcome="completed")
    assert "too many" not in visit("admin").get("").text
    monkeypatch.setattr(window, cap, most)
    page, start = visit("admin").get(""), f"20 Mar 2031, 12:0{7 - kept}:00 UTC"
    assert all(words in part(page, "decided") for words in (f"the latest {kept}", f"start on {start}"))
    assert all(words in part(page, "statuses") for words in (f"{kept} completed", f"opened since {start}"))


def test_budgets_are_listed_fullest_first_and_a_shared_one_once(team, visit):
    team.configure(dormancy={"max_count": 1, "max_total": "4h"})
    helper = team.subagent(owner=team.name("owner"), dormancy={"max_count": 8, "max_total": "8h", "per": "1d"})
    for agent in (helper, helper, team.agent):
        agent.open(intent="Wait for the supplier").sleep(team.name("backup"))
    team.agent.open(intent="Never slept")
    assert part(visit("owner").get(""), "budgets") == (
        f"Dormancy budgets used fullest first Wait for the supplier {team.name('bot')} spent 1 of 1 sleep 1 h of 4 h "
        f"All runs of {team.name('helper')} shared, over any 1 day 2 of 8 sleeps 2 h of 8 h"
    )


def test_the_feed_tells_the_news_in_sentences_and_leaves_out_routine(team, visit):
    run = team.agent.open(intent="<script>alert(1)</script>")
    team.owner.decide(run.ask("refund", REFUND), "deny")
    run.post("memos", key="quote", value=7)
    page = visit("owner").get("")
    feed = part(page, "feed")
    assert feed.index("denied refund") < feed.index("held refund ( order") < feed.index("opened the run")
    assert ("quote" in feed, "<script>alert" in page.html, f"runs/{run.id}/" in page.links) == (False, False, True)


@pytest.mark.parametrize("few", [0, 500])
def test_each_role_gets_the_figures_of_its_own_runs_alone(team, visit, monkeypatch, few):
    monkeypatch.setattr(visible_history, "_FEW", few)
    team.set_person("finance")
    team.set_person("newcomer")
    team.require_votes(1, "finance")
    asked, private, elsewhere = (
        team.agent.open(intent="Alpha"),
        team.agent.open(intent="Beta"),
        team.subagent().open(intent="Gamma"),
    )
    team.caller("person", "finance").decide(asked.ask("refund", REFUND), "deny")
    private.sleep(team.name("owner"))
    team.outsider.decide(elsewhere.ask("send", ask=True), "approve")

    def shown(who):
        text = visit(who).get("").text
        return [words for words in ("Alpha", "Beta", "Gamma", "1 denied", "1 approved", "1 dormant") if words in text]

    assert shown("owner") == ["Alpha", "Beta", "1 denied", "1 dormant"]
    assert shown("finance") == ["Alpha", "1 denied"]
    assert shown("outsider") == ["Gamma", "1 approved"]
    assert shown("auditor") == shown("admin") == ["Alpha", "Beta", "Gamma", "1 denied", "1 approved", "1 dormant"]
    assert (shown("newcomer"), "An administrator can make you" in visit("newcomer").get("").text) == ([], True)


def test_a_new_portal_says_what_will_appear(team, visit):
    assert "Make a first governed call" in visit("admin").get("").text
    assert "Once an agent opens a run" in visit("auditor").get("").text
    team.agent.open()
    text = visit("owner").get("").text
    assert all(words in text for words in ("Nobody has decided", "Once someone decides", "No open run has slept"))
