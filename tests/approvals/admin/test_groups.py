"""The inbox's filters, and deciding like requests together."""

import pytest

from approvals.admin import groups
from tests.approvals.admin.test_inbox import requests_on
from tests.support.team import LARGE_REFUND, REFUND

CREDENTIAL = "ghp_" + "Zx81kQ3mPw7Lr2Vt9Yb4Nc6Hd0Fs5Ga1Je8U"


def refunds(run, count=3, first=0, **args):
    calls = ({"order": f"ORD-{n}", "amount": 200, "currency": "USD", **args} for n in range(first, first + count))
    return [run.ask("refund", call, key=call["order"])["approval"] for call in calls]


def open_group(visitor, **filters):
    link = next(link for link in visitor.get("inbox/", **filters).links if link.startswith("inbox/group/"))
    page = visitor.get(link)
    page.path = link
    return page


def statuses(team, tokens):
    return [team.owner.get(f"/approvals/{token}")["status"] for token in tokens]


def test_the_inbox_is_searched_and_filtered(team, visit, clock):
    team.set_rules(LARGE_REFUND, {"name": "mail", "tool": "email", "then": "ask"})
    refund = team.agent.open(intent="Sort out Zoë's parcel").ask("refund", REFUND)["approval"]
    clock(660)
    theirs = team.caller("agent", "bot", "--for", team.name("outsider")).open()
    email = theirs.ask("email", {"to": "a@example.com", "body": f'Say "ÉTÉ" with {CREDENTIAL}'})["approval"]
    for filters, expected in [
        ({}, [refund, email]),
        ({"q": "ord-3300 ZOË"}, [refund]),
        ({"q": '"été"'}, [email]),
        ({"q": CREDENTIAL[:14]}, []),
        ({"q": "approvers"}, []),
        ({"q": "%\x00"}, []),
        ({"tool": "email"}, [email]),
        ({"rule": "large refund"}, [refund]),
        ({"person": team.name("outsider")}, [email]),
        ({"agent": team.name("bot"), "age": "10m"}, [refund]),
        ({"age": "new"}, [email]),
        ({"agent": "another"}, []),
    ]:
        assert requests_on(visit("owner").get("inbox/", **filters)) == expected, filters


def test_a_decision_leads_on_within_the_filters_and_so_do_next_and_previous(team, visit):
    run, owner = team.agent.open(), visit("owner")
    first, _, last = (run.ask(tool, key=str(n), ask=True)["approval"] for n, tool in enumerate(["a", "b", "a"]))
    assert owner.get("inbox/next/", tool="a", **{"from": first}).path == f"approvals/{last}/"
    assert owner.get("inbox/previous/", tool="a", **{"from": first}).path == "inbox/"
    after = owner.post(f"approvals/{first}/?tool=a", decision="deny", reason="No")
    assert after.path == f"approvals/{last}/"


def test_each_of_a_group_gets_its_own_vote_and_one_that_arrives_meanwhile_gets_none(team, visit):
    run = team.agent.open()
    held = refunds(run, 4)
    page = open_group(visit("owner"))
    assert (page.text.count('"USD"'), [f'"ORD-{n}"' in page.text for n in range(4)]) == (1, [True] * 4)
    late = refunds(run, 1, first=9)

    sent_back = decide(page, "approve", reason="")
    assert ("Pick a reason" in sent_back.text, "ORD-9" in sent_back.text) == (True, False)
    after = decide(page, "approve", reason="Fine", request=held[:3])
    assert "You approved 3 requests." in after.text
    assert statuses(team, held + late) == ["approved"] * 3 + ["pending"] * 2
    votes = [entry["data"] for entry in run.journal() if entry["type"] == "approval.approved"]
    assert [(vote["token"], vote["reason"], vote["via"]) for vote in votes] == [(t, "Fine", "group") for t in held[:3]]


def decide(page, decision, **typed):
    return page.visitor.post(page.path, **page.form() | {"decision": decision, "reason": "Why not", **typed})


@pytest.mark.parametrize(
    ("rule", "args", "why"),
    [
        ({"one_by_one": True}, {}, "each request is approved alone"),
        ({}, {"note": "x" * 2000}, "too long to show"),
        ({}, {"note": "x" * 70_000}, "too long to show"),
        ({}, {"note": CREDENTIAL}, "is masked"),
    ],
)
def test_what_is_not_all_on_the_screen_or_is_to_be_approved_alone_can_only_be_denied_together(
    team, visit, rule, args, why
):
    team.set_rules({**LARGE_REFUND, **rule})
    held = refunds(team.agent.open(), **args)
    page = open_group(visit("owner"))
    assert (why in page.text, "Approve each" in page.text) == (True, False)
    assert "Nothing was approved" in decide(page, "approve").text
    assert statuses(team, held) == ["pending"] * 3
    assert "You denied 3 requests." in decide(page, "deny").text


def test_only_those_who_may_decide_one_decide_it_in_a_group(team, visit):
    held = refunds(team.agent.open())
    form = {"decision": "approve", "reason": "Mine now", "request": held}
    assert "was not recorded" in visit("auditor").post("inbox/group/", **form).text
    visit("outsider").post("inbox/group/", **form)
    assert statuses(team, held) == ["pending"] * 3


def test_one_that_was_decided_meanwhile_is_reported_and_the_rest_go_on(team, visit):
    team.set_rules({**LARGE_REFUND, "quorum": 2})
    held = refunds(team.agent.open())
    page = open_group(visit("owner"))
    team.backup.decide({"approval": held[0]}, "deny")
    after = decide(page, "approve")
    assert "Your decision on 1 request was not recorded. This request was already denied" in after.text
    assert "Your vote on 2 requests is counted." in after.text


def test_a_total_is_shown_as_it_would_be_with_them_all_and_holds_in_any_order(team, visit, ledger):
    team.set_rules(
        {"name": "daily", "tool": "refund", "then": "ask", "total": {"sum": "args.amount", "per": "24h", "over": 100}}
    )
    run = team.agent.open()
    held = refunds(run)
    page = open_group(visit("owner"))
    assert page.text.count("“daily” comes to 600") == 3

    run.act(ledger, "refund", {"amount": 50})
    stale = decide(page, "approve")
    assert ("a total has grown" in stale.text, statuses(team, held)) == (True, ["pending"] * 3)
    stale.path = page.path
    decide(stale, "approve")
    calls = [{"order": f"ORD-{n}", "amount": 200, "currency": "USD"} for n in (2, 1, 0)]
    assert [run.ask("refund", call, key=call["order"])["verdict"] for call in calls] == ["go"] * 3


def test_a_large_group_is_decided_a_page_at_a_time(team, visit, monkeypatch):
    monkeypatch.setattr(groups, "MOST_TOGETHER", 3)
    held = refunds(team.agent.open(), 7)
    page = open_group(visit("owner"))
    assert "Another 4 like these will follow" in page.text
    assert decide(page, "approve").form()["request"] == held[3:6]
