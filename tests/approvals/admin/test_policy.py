import pytest

from approvals.access import Caller
from approvals.commands import policies
from approvals.domain.policy import Policy, Rule
from approvals.domain.refusals import Conflict
from approvals.models.store import stored_state
from approvals.text.rules import loophole
from tests.support.team import LARGE_REFUND, REFUND, SPLIT_REFUND

pytestmark = pytest.mark.one_database
NO_WIRES = {"name": "no wires", "tool": "wire", "then": "deny"}


@pytest.fixture
def path(team):
    return f"agents/{team.name('bot')}/policy/"


def agent_of(team):
    return stored_state().agent(team.name("bot"))


def send(page, rule=None, **typed):
    return page.visitor.post(page.path + (f"?name={rule}" if rule else ""), **{**page.form(), **typed})


def save(page, rule=None, **typed):
    [button] = [button for button in page.buttons if button.get("name") == "reviewed"]
    return send(page, rule, **{"reviewed": button["value"], "reason": "Agreed on Monday", **typed})


def test_rules_are_sentences_with_their_totals_groups_and_warnings(team, visit, path):
    team.set_person("backup", groups=["finance"])
    team.set_rules({**LARGE_REFUND, "approvers": ["group:finance"], "quorum": 2}, SPLIT_REFUND, default="deny")
    text = visit("owner").get(path).text
    assert "refund and args.amount > 100, 2 people from the group finance must approve." in text
    assert "takes the sum of args.amount for the same args.order in the last day over 100, its owner" in text
    assert "When no rule matches, the call is denied." in text
    assert f"needs 2 votes, and only {team.name('backup')} may vote." in text


@pytest.mark.parametrize(
    ("who", "reading", "editing"), [("outsider", 404, 404), ("owner", 200, 403), ("auditor", 200, 403)]
)
def test_only_administrators_edit(team, visit, path, who, reading, editing):
    visitor = visit(who)
    assert [visitor.get(path + below).status for below in ("", "versions/1/")] == [reading] * 2
    for below in ("rule/", "rule/remove/?name=large refund", "default/", "versions/1/restore/"):
        assert visitor.post(path + below, version=1, default="deny", reason="Mine").status == editing
    assert agent_of(team).policy_version == 1


def test_a_rule_is_reviewed_over_past_steps_and_then_saved_with_a_reason(team, visit, path, ledger):
    run = team.agent.open()
    run.act(ledger, "wire", {"to": "<b>x</b>"})
    run.act(ledger, "lookup_order")
    team.set_person("backup", groups=["finance"])
    typed = {"name": "wires", "tool": "wire", "then": "ask", "approvers": ["group:finance"], "quorum": "2"}
    review = send(visit("admin").get(f"{path}rule/"), **typed)
    for words in ("2 people from the group finance", "needs 2 votes, and only", "1 of 2 steps", "from allow to ask"):
        assert words in review.text
    assert (f"runs/{run.id}/" in review.links, "<b>x</b>" in review.html) == (True, False)

    assert "Pick a reason" in save(review, reason="").text
    assert "What would change" in save(review, tool="*").text  # not what was reviewed
    assert agent_of(team).policy_version == 1
    page = save(review)
    assert all(words in page.text for words in (f"{team.name('admin')} saved it", "Agreed on Monday", "added wires"))
    assert run.ask("wire", key="next")["verdict"] == "wait"


@pytest.mark.parametrize(
    ("typed", "field", "problem"),
    [
        ({"when": "args.amount >"}, "when", "Not valid CEL"),
        ({"when": "amount > 5"}, "when", "as in args.amount"),
        ({"name": "large refund"}, "name", "Another rule"),
        ({"tool": "refund, wire"}, "tool", "not one tool"),
        ({"sum": "args.amount", "per": "1d"}, "over", "A total needs this"),
        ({"per": "soon", "over": "5"}, "per", "not a duration"),
        ({"per": "1d", "over": "0", "then": "allow"}, "then", "must ask or deny"),
    ],
)
def test_a_mistake_is_shown_at_its_field_and_nothing_typed_is_lost(visit, path, typed, field, problem):
    typed = {"name": "new", "then": "ask", "reason": "My words", "sample-tool": "refund", **typed}
    page = send(visit("admin").get(f"{path}rule/"), **typed)
    assert problem in page.html.partition(f'id="ruleform-{field}_error"')[2].partition("</p>")[0]
    assert typed.items() <= page.form().items()


def test_a_rule_comes_back_from_its_form_unchanged(team, visit, path):
    approvers = [team.name("owner"), team.name("backup"), "group:empty"]
    team.set_rules({**SPLIT_REFUND, "name": "a/b", "when": "args.a > 1\n&& true", "approvers": approvers, "quorum": 2})
    team.set_person("backup", active=False)
    page = visit("admin").get(f"{path}rule/", name="a/b")
    assert page.html.count(" checked") == 4
    assert "This changes nothing" in send(page, "a/b", approvers=sorted(approvers)).text


def test_the_second_of_two_editors_is_told_and_overwrites_nothing(team, visit, path):
    admin = visit("admin")
    mine = send(admin.get(f"{path}rule/", name="large refund"), "large refund", when="args.amount > 500")
    team.set_rules(LARGE_REFUND, NO_WIRES)
    stale = save(mine, "large refund")
    assert all(words in stale.text for words in ("nothing was saved", "added no wires"))
    assert agent_of(team).policy_version == 2
    save(send(stale, "large refund"), "large refund")
    assert [rule.when for rule in agent_of(team).settings.policy.rules] == ["args.amount > 500", None]
    with pytest.raises(Conflict):
        policies.save(Caller.person(team.name("admin")), team.name("bot"), Policy(), 2, "Late")


def test_removing_setting_the_default_and_restoring_each_make_a_version(team, visit, path):
    admin, first = visit("admin"), agent_of(team).settings.policy
    removal = admin.get(f"{path}rule/remove/", name="large refund")
    team.configure(tools=["refund"])
    save(removal, "large refund")
    save(send(admin.get(f"{path}default/"), default="deny"))
    assert agent_of(team).settings.policy == Policy(default="deny")
    assert "removed large refund Was: When it calls refund" in admin.get(f"{path}versions/2/").text
    assert "Now: When no rule matches, the call is denied" in admin.get(f"{path}versions/3/").text
    save(admin.get(f"{path}versions/1/restore/"))
    agent = agent_of(team)
    assert (agent.policy_version, agent.settings.policy, agent.settings.tools) == (4, first, ("refund",))
    assert admin.get(f"{path}versions/5/").status == admin.get(f"{path}rule/", name="gone").status == 404


def test_a_sample_shows_the_verdict_and_every_rule_that_applies(team, visit, path):
    team.set_rules(LARGE_REFUND, {"name": "no gifts", "when": "has(args.gift)", "then": "deny"})
    page = visit("auditor").get(path)
    text = page.send(**{"sample-tool": "refund", "sample-args": '{"amount": "180", "gift": 1}'}).text
    assert "would be denied deny “no gifts”" in text
    assert "overruled: ask “large refund”: its owner or a backup must approve. It could not be evaluated" in text
    assert "Enter a JSON object" in page.send(**{"sample-tool": "refund", "sample-args": "[1]"}).text
    assert visit("owner").post(path, **{"sample-tool": "refund"}).status == 403


def test_a_sample_is_tried_on_the_draft_with_what_its_total_holds(team, visit, path, ledger):
    team.agent.open().act(ledger, "refund", {**REFUND, "amount": 60})
    draft = {"name": "daily", "then": "deny", "sum": "args.amount", "per": "1 day", "over": "100", "try": ""}
    page = send(
        visit("admin").get(f"{path}rule/"), **draft, **{"sample-tool": "refund", "sample-args": '{"amount":50}'}
    )
    assert "would be denied deny “daily”. Its total comes to 110, over 100." in page.text
    assert agent_of(team).policy_version == 1


@pytest.mark.parametrize(
    ("when", "then", "warned"),
    [
        ('args.env == "prod"', "deny", True),
        ('"prod" == args["env"]', "ask", True),
        ('args.env in ["prod"]', "deny", True),
        ('args.env != "prod"', "allow", True),
        ('args.env == "staging"', "allow", False),
        ('args.env != "staging"', "deny", False),
        ('!(args.env in ["staging"])', "deny", False),
        ('tool == "args.a == 1" && size(args.to) == 2', "deny", False),
    ],
)
def test_a_rule_that_another_type_gets_round_is_warned_of(when, then, warned):
    assert bool(loophole(Rule(name="r", when=when, then=then))) == warned
