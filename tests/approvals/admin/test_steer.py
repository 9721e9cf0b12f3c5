import pytest

from tests.support.team import LARGE_REFUND, REFUND

AWKWARD = (
    r'"price":19.90,"big":123456789012345678901234567890,"huge":1e22,"crlf":"a\r\nb","lf":"\na\nb ","nul":"a\u0000",'
    r'"empty":"","flag":false,"none":null,"nested":{"z":[1.10,"1"],"a":"\r"}'
)


@pytest.fixture
def run(team):
    return team.agent.open()


def test_a_steer_is_reviewed_first_and_leaves_untouched_arguments_byte_for_byte(team, visit, run):
    def ask(attempt):
        body = f'{{"key":"k","attempt":"{attempt}","tool":"refund","args":{{"amount":180,{AWKWARD}}}}}'
        return team.agent.request("POST", f"/runs/{run.id}/steps", content=body)

    review = visit("owner").request(ask("a").json()).send("steer", arg0="90.50", instruction="Half", reason="Too much")
    assert "Review the change amount Before180 After90.50 Every other argument" in review.text
    assert ask("b").json()["verdict"] == "wait"
    review.confirm_steer()
    granted = ask("c")
    assert f'"args":{{"amount":90.50,{AWKWARD}}}' in granted.text
    assert granted.json()["instruction"] == "Half"


def test_an_edit_after_the_review_is_reviewed_again(visit, run):
    review = visit("owner").request(run.ask("refund", REFUND)).send("steer", arg1="90", reason="Too much")
    assert "After900" in review.confirm_steer(arg1="900").text
    assert run.ask("refund", REFUND)["verdict"] == "wait"


def test_arguments_can_be_retyped_left_out_and_added(visit, run):
    args = {"amount": "180", "order": "1", "note": "a\nb", "urgent": True}
    typed = {"kind0": "number", "kind1": "omit", "arg2": "a\r\nc", "arg3": "false", "extra": '{"to": ["x"]}'}
    visit("owner").request(run.ask("refund", args)).send("steer", reason="Fixed", **typed).confirm_steer()
    assert run.ask("refund", args)["args"] == {"amount": 180, "note": "a\nc", "urgent": False, "to": ["x"]}


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"arg1": "ninety"}, "Enter a number"),
        ({"arg1": '"90"'}, "Enter a number"),
        ({"arg1": "true"}, "Enter a number"),
        ({"arg1": "NaN"}, "not a JSON number"),
        ({"extra": '{"a": 1, "a": 2}'}, "appears twice"),
        ({"arg1": "180"}, "Nothing has changed"),
        ({"mode": "instruction"}, "Say what the agent should do"),
    ],
)
def test_a_bad_steer_is_refused_and_keeps_what_was_typed(visit, run, typed, problem):
    page = visit("owner").request(run.ask("refund", REFUND)).send("steer", reason="Mine", **typed)
    assert problem in page.text
    assert page.form("steer").items() >= {**typed, "reason": "Mine"}.items()
    assert run.ask("refund", REFUND)["verdict"] == "wait"


def test_the_review_says_what_policy_makes_of_the_new_arguments(team, visit, run):
    team.set_rules(
        LARGE_REFUND,
        {"name": "two", "when": "args.amount > 1000", "then": "ask", "quorum": 2},
        {"name": "never", "when": "args.amount > 9000", "then": "deny"},
    )
    page = visit("owner").request(run.ask("refund", REFUND))
    denied = page.send("steer", arg1="9001", reason="More")
    assert 'Denied by the rule "never"' in denied.text
    assert not any(button.get("name") == "reviewed" for button in denied.buttons)
    review = page.send("steer", arg1="2000", instruction="Add the shipping", reason="More")
    assert "Your vote alone is not enough" in review.text
    assert "needs more votes" in review.confirm_steer().text
    second = visit("backup").request(run.ask("refund", REFUND)).text
    assert "Before180 After2000 A person instructed: Add the shipping" in second


def test_an_instruction_alone_runs_nothing(visit, run):
    page = visit("owner").request(run.ask("refund", REFUND))
    page.send("steer", mode="instruction", instruction="Offer a voucher", arg1="ignored", reason="Cheaper")
    verdict = run.ask("refund", REFUND)
    assert (verdict["verdict"], verdict["instruction"]) == ("denied", "Offer a voucher")


def test_a_call_with_more_arguments_than_a_form_may_hold_can_be_steered(visit, run):
    args = {f"a{number}": number for number in range(600)}
    page = visit("owner").request(run.ask("wide", args, ask=True))
    page.send("steer", extra='{"a599": 0}', reason="Last one").confirm_steer()
    assert run.ask("wide", args)["args"] == {**args, "a599": 0}
