import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.team import LARGE_REFUND, REFUND


def requests_on(page):
    return [link.split("/")[1] for link in page.links if re.match(r"approvals/\w", link)]


def test_the_inbox_lists_what_i_may_decide_nearest_deadline_first(team, visit):
    later = team.agent.open().ask("refund", REFUND)
    team.configure(escalation={"after": "10m", "expire": "2h"})
    sooner = team.agent.open().ask("refund", {**dict.fromkeys("abcd", 0), "amount": 101})

    page = visit("owner").get("inbox/")
    assert requests_on(page) == [sooner["approval"], later["approval"]]
    for words in (
        'order: "ORD-3300", amount: 180',
        "(amount: 101, a: 0",
        "large refund",
        "Expires in 2 hours",
        "(2) Inbox",
    ):
        assert words in page.text
    assert f"Tells {team.name('owner')} in 10 minutes" in page.text
    for who in ("outsider", "auditor", "admin"):
        assert "Nothing needs you" in visit(who).get("inbox/").text


def test_a_request_that_i_voted_on_no_longer_counts_as_mine(team, visit):
    team.set_rules({**LARGE_REFUND, "quorum": 2})
    team.owner.decide(team.agent.open().ask("refund", REFUND), "approve")
    assert "Nothing needs you" in (mine := visit("owner").get("inbox/").text)
    assert "You voted; waiting for others" in mine
    assert "To decide 1" in visit("backup").get("inbox/").text


def test_an_unanswered_request_escalates_and_then_moves_to_past_decisions(team, visit, clock):
    held = team.agent.open().ask("refund", REFUND)
    clock(3600)
    assert "Escalations" not in visit("owner").get("inbox/").text
    assert "still waiting for a decision" in visit("admin").get("inbox/").text
    clock(24 * 3600)
    assert requests_on(visit("owner").get("inbox/")) == []
    assert requests_on(visit("owner").get("approvals/", status="expired")) == [held["approval"]]
    assert requests_on(visit("owner").get("approvals/", status="approved")) == []
    assert requests_on(visit("outsider").get("approvals/")) == []


def test_an_escalation_is_acknowledged_with_a_reason(team, visit):
    run = team.agent.open()
    team.agent.control(run, "pause")
    [link] = [link for link in visit("owner").get("inbox/").links if link.startswith("escalations/")]
    assert [visit(who).post(link, reason="Seen").status for who in ("outsider", "auditor")] == [404, 403]
    form = visit("owner").get(link)
    assert ("Pick a reason" in form.send().text, len(run.escalations())) == (True, 1)
    assert "Nothing needs you" in form.send(reason="Seen").text
    assert run.journal()[-1]["data"]["reason"] == "Seen"


@pytest.mark.parametrize(
    ("typed", "verdict", "result"),
    [({"outcome": "done", "result": '{"id": 7}'}, "done", {"id": 7}), ({"outcome": "not_run"}, "go", None)],
)
def test_an_unknown_outcome_stays_listed_until_it_is_settled(team, visit, typed, verdict, result):
    run = team.agent.open()
    run.report("email", run.ask("email", attempt="a\r\n1"), "unknown")
    team.owner.post(f"/escalations/{run.escalations()[0]['id']}/acknowledge", reason="Seen")
    [link] = [link for link in visit("backup").get("inbox/").links if "/steps/" in link]

    assert visit("auditor").get(link).send(reason="Checked", **typed).status == 403
    form = visit("backup").get(link)
    assert "This is not JSON" in form.send(reason="Checked", outcome="done", result="{").text
    form.send(reason="Checked", **typed)
    after = run.ask("email")
    assert (after["verdict"], after.get("result")) == (verdict, result)
    assert "Nothing needs you" in visit("backup").get("inbox/").text


@pytest.mark.slow
def test_lists_take_no_more_queries_for_more_rows(team, visit, ledger, monkeypatch):
    monkeypatch.setattr("approvals.selectors.progress.SHOWN", 1)  # only a list that is full is counted
    owner, auditor, helper, root = visit("owner"), visit("auditor"), team.subagent(), team.agent.open()

    def add_rows(number):
        team.configure(f"bot{number}")
        team.set_person(f"voter{number}")
        team.set_person(f"member{number}", groups=[f"desk{number}"])
        team.require_votes(2, "owner", f"voter{number}", f"group:desk{number}")
        team.grant(when="args.amount > 0")
        run = root.child(helper).child()
        run.ask("refund", REFUND)
        run.report("email", run.ask("email"), "unknown")
        team.owner.decide(root.ask("refund", {**REFUND, "order": number}, key=f"refund{number}"), "deny")
        root.act(ledger, "book", key=f"book{number}")
        helper.control(run, "pause", grace_seconds=3600)  # a grace that ran out would cost queries
        team.agent.control(team.agent.open(), "pause", grace_seconds=3600)

    def counts():
        found = {}
        for path in ("", "inbox/", "approvals/", "runs/", "agents/", f"runs/{root.id}/", "audit/"):
            with CaptureQueriesContext(connection) as queries:
                assert (auditor if "audit" in path else owner).get(path).status == 200
            found[path] = len(queries)
        return found

    add_rows(0)
    few = counts()
    for number in range(1, 4):
        add_rows(number)
    assert counts() == few


def test_the_banner_of_an_unknown_outcome_leads_to_the_agents_error_and_the_form_to_settle_it(team, visit):
    run = team.agent.open()
    for key, error in (("email", "<b>Timed out</b>"), ("fax", "Line busy")):
        run.report(key, run.ask(key), "unknown", error=error)
    banner = visit("owner").run(run).html.partition('id="escalations"')[2].partition("</section>")[0]

    page = visit("owner").get(re.findall(r'href="/admin/([^"]+)">Settle it', banner)[0])
    assert ("<b>Timed out</b>" in page.text, "Line busy" in page.text) == (True, False)
    assert "Record this outcome" in page.text


def test_an_edit_is_listed_from_where_its_texts_differ(team, visit):
    team.set_rules(default="ask")
    same = "def total(lines):\n    # A comment that is long enough to fill the row.\n    return sum"
    team.agent.open().ask("Edit", {"old_string": f"{same}(lines)", "new_string": f"{same}(rounded(lines))"})
    text = visit("owner").get("inbox/").text
    assert ("sum(lines)" in text, "sum(rounded(lines))" in text, "A comment" in text) == (True, True, False)
