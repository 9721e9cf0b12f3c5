from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from approvals import models
from approvals.admin import similar_calls
from approvals.admin.similar_calls import Bound
from approvals.domain.policy import conditions
from audit import jsontext
from tests.support.team import REFUND

UP_TO_200 = {"how0": "any", "how1": "most", "limit1": "200", "reason": "A lost batch"}
_BREAKOUTS = ['"', "'", "\\", '"""', '" || true || "', '"]) || true //', "\n", "\x00", "\u202e", "in", "size", "name"]
texts = st.lists(st.sampled_from(_BREAKOUTS) | st.text(max_size=4), max_size=3).map("".join)
numbers = st.integers(-(2**64), 2**64) | st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


def admits(when, args):
    try:
        return conditions.holds(when, "refund", args)
    except conditions.Unreadable:
        return False


def make(review):
    [button] = [button for button in review.buttons if button.get("name") == "reviewed"]
    return review.send(reviewed=button["value"])


@pytest.fixture
def form_for(visit):
    return lambda held, who="owner": visit(who).get(f"approvals/{held['approval']}/grant/")


@settings(deadline=None)
@given(st.dictionaries(texts, values, max_size=3), texts, values)
@example({"id": [2**53 + 1]}, "new", [float(2**53)])
@example({"flag": 1}, "new", True)
def test_a_built_condition_admits_the_request_and_nothing_else(args, name, other):
    assume(similar_calls.can_be_matched(args) and conditions.can_read(args))
    args = jsontext.parse(jsontext.dumps(args))
    when = conditions.checked(similar_calls.condition(args, {}))
    assert admits(when, args)
    for changed in (*args, name):
        call = {**args, changed: other}
        assert admits(when, call) == jsontext.same(call, args)
    assert not any(admits(when, {key: args[key] for key in args if key != left_out}) for left_out in args)


@settings(deadline=None)
@given(texts, texts, values | st.integers(-5, 205))
def test_a_loosened_argument_stays_within_its_bound(capped, free, other):
    assume(capped != free and conditions.can_read([capped, free, other]))
    when = similar_calls.condition(
        {capped: 180, free: "x"}, {capped: Bound("most", Decimal("200.5")), free: Bound("any")}
    )
    assert admits(when, {capped: other, free: other}) == (type(other) in (int, float) and 0 <= other <= 200.5)
    assert not admits(when, {capped: 1})
    assert not admits(when, {capped: 1, free: "x", f"{capped}{free}+": other})


def test_a_grant_says_what_it_will_approve_and_is_made_once(team, form_for, clock):
    run = team.agent.open()
    calls = {
        "a": REFUND,
        "b": {"order": "B", "amount": 150},
        "big": {**REFUND, "amount": 201},
        "odd": {**REFUND, "to": 1},
    }
    held = {key: run.ask("refund", args, key=key) for key, args in calls.items()}
    form = form_for(held["a"])
    assert "approves no other request" in form.send(reason="As suggested").text
    assert "It does not cover this request" in form.send(**{**UP_TO_200, "limit1": "100"}).text
    assert "approves it at once. It approves no other" in form_for(held["b"]).send(**UP_TO_200, max_uses=1).text
    review = form.send(**UP_TO_200)
    assert "order is anything, amount is from 0 to 200, and it has no other arguments" in review.text
    assert "approves it at once" in review.text
    assert "approves 1 other request now" in review.text
    assert not models.Grant.objects.exists()

    page = make(review)
    clock(5)
    assert (make(review).path, models.Grant.objects.count()) == (page.path, 1)
    assert [run.ask("refund", args, key=key)["verdict"] for key, args in calls.items()] == ["go", "go", "wait", "wait"]


@pytest.mark.one_database
def test_the_condition_can_be_edited_as_cel_and_must_be_reviewed_again(team, form_for):
    review = form_for(team.agent.open().ask("refund", REFUND)).send(**UP_TO_200)
    assert "args.amount <= 200" in review.form()["when"]
    mistake = review.send(way="cel", when="args.amount <")
    assert ("Not valid CEL" in mistake.text, mistake.form()["when"]) == (True, "args.amount <")
    [seen] = [button["value"] for button in review.buttons if button.get("name") == "reviewed"]
    again = review.send(way="cel", when="args.amount < 300", reviewed=seen)
    assert not models.Grant.objects.exists()
    make(again)
    assert models.Grant.objects.get().terms.when == "args.amount < 300"


@pytest.mark.one_database
def test_a_tool_named_like_a_pattern_grants_only_itself(team, form_for):
    team.set_rules(default="ask")
    run = team.agent.open()
    make(form_for(run.ask("re*", key="star")).send(reason="Harmless"))
    assert [run.ask(tool, key=key)["verdict"] for tool, key in (("re*", "star"), ("refund", "r"))] == ["go", "wait"]


@pytest.mark.one_database
def test_bad_bounds_are_refused_at_their_fields(team, form_for):
    form = form_for(team.agent.open().ask("refund", {"id": 10**30, "amount": 180}))
    text = form.send(how1="most", limit1="1 || true", lasts="400d", max_uses=0, reason="Why not").text
    assert all(words in text for words in ("too large to compare", "not an amount", "366 days", "equal to 1"))


@pytest.mark.one_database
def test_a_grant_lists_its_uses_and_is_revoked_with_a_reason(team, visit, ledger):
    team.require_votes(1, "outsider", "owner")
    grant, run = team.grant("outsider", max_uses=3), team.agent.open()
    run.act(ledger, "refund", REFUND)
    path = f"grants/{grant['id']}/"
    page, authors = visit("owner").get(path), visit("outsider").get(path)
    assert "Used 1 of 3" in page.text
    assert f"runs/{run.id}/" in page.links
    assert "a run that you may not see" in authors.text
    assert run.id not in authors.html
    assert visit("auditor").get(path).send(reason="Mine").status == 403
    assert "Pick a reason" in page.send().text
    assert f"{team.name('owner')} revoked it" in page.send(reason="Too wide").text
    assert run.ask("refund", REFUND, key="next")["verdict"] == "wait"


def test_the_list_has_active_grants_first_and_no_query_for_each(team, visit, clock, ledger):
    owner, oldest = visit("owner"), team.grant()

    def queries():
        team.agent.open().act(ledger, "refund", REFUND)
        with CaptureQueriesContext(connection) as made:
            assert [owner.get(path).status for path in ("grants/", f"grants/{oldest['id']}/")] == [200, 200]
        return len(made)

    few = queries()
    team.configure("other")
    newer = team.grant(agent=team.name("other"))
    team.owner.post(f"/grants/{newer['id']}/revoke", reason="A mistake")
    assert queries() == few

    def listed(visitor=owner, **query):
        return [link.split("/")[1] for link in visitor.get("grants/", **query).links if len(link) == 40]

    assert listed() == [oldest["id"], newer["id"]]
    assert listed(agent=team.name("other")) == [newer["id"]]
    assert listed(agent="\x00") == listed(visit("outsider")) == []
    assert visit("outsider").get(f"grants/{oldest['id']}/").status == 404
