"""A message says what its request did, and a page says what is so now."""

import pytest
from django.contrib.sessions.models import Session

from approvals import models, tasks
from tests.support.team import LARGE_REFUND, REFUND, SPLIT_REFUND

HASHED = "refund#3fa2c1"


@pytest.fixture
def run(team):
    return team.agent.open()


@pytest.fixture
def held(run):
    return run.ask("refund", REFUND, key=HASHED)


@pytest.fixture
def doubt(run):
    """The escalation of a step whose outcome is unknown."""
    run.report(HASHED, run.ask("refund", {"amount": 20}, key=HASHED), "unknown")
    return run.escalations()[0]


def test_a_second_settlement_is_refused_and_both_pages_say_who_came_first(team, visit, run, doubt):
    step = f"steps/{run.steps()[HASHED]['seq']}/"
    first, second = (visit(who).run(run, step) for who in ("owner", "backup"))
    first.send(outcome="done", result='{"id": 1}', reason="Saw it at the bank")
    refused = second.send(outcome="done", result='{"id": 2}', reason="Mine")
    assert f"{team.owner.name} has already settled this as done: Saw it at the bank" in refused.text
    assert ("You settled" in refused.text, refused.form()["result"]) == (False, '{"id": 2}')
    assert f"{team.owner.name} settled it as done" in visit("auditor").run(run, step).text
    assert "Nothing changed" in first.send(outcome="done", result='{"id": 1}', reason="Saw it at the bank").text


def test_a_second_acknowledgement_is_refused_and_the_page_says_who_came_first(team, visit, doubt):
    first, second = (visit(who).get(f"escalations/{doubt['id']}/") for who in ("owner", "backup"))
    first.send(reason="Asking the bank")
    refused = second.send(reason="Mine").text
    assert f"{team.owner.name} has already acknowledged this: Asking the bank" in refused
    assert (f"{team.owner.name} acknowledged it on" in refused, "is off the list" in refused) == (True, False)


def test_any_form_that_changes_nothing_says_so(team, visit, run):
    grant = visit("owner").get(f"grants/{team.grant()['id']}/")
    abort, same_owner = visit("owner").run(run, "abort/"), visit("owner").run(run, "reassign/")
    for form in (grant, abort):
        assert ["Nothing changed" in form.send(reason="Enough").text for _ in range(2)] == [False, True]
    assert "Nothing changed" in same_owner.send(reason="Mine", owner=team.owner.name).text


def test_what_todays_policy_denies_cannot_be_approved(team, visit, held):
    before = visit("owner").request(held)
    team.set_rules({**LARGE_REFUND, "then": "deny"})
    page = visit("owner").request(held)
    assert "Today's policy denies this call" in page.text
    assert "disabled" in next(button for button in page.buttons if button.get("aria-describedby") == "send-approve-why")
    assert "Your decision was not recorded" in before.send("approve", reason="Fine").text
    assert team.owner.decide(held, "approve", 422)["code"] == "denied_by_policy"


@pytest.mark.parametrize(
    ("then", "said"),
    [
        ("policy denies it", "It will not run under today's policy"),
        ("the grant is revoked", "It will not run until a person approves it anew"),
        ("the run is aborted", "It will not run: the run has ended"),
    ],
)
def test_a_yes_that_no_longer_stands_is_shown_as_lapsed(team, visit, run, held, then, said):
    grant, owner = team.grant(), visit("owner")
    assert "has not run. It goes when the agent next asks" in owner.request(held).text
    if then == "policy denies it":
        team.set_rules({**LARGE_REFUND, "then": "deny"})
    elif then == "the grant is revoked":
        team.owner.post(f"/grants/{grant['id']}/revoke", reason="Too broad")
    else:
        team.owner.control(run, "abort")
    assert all(said in page.text for page in (owner.request(held), owner.run(run)))
    assert all("is-lapsed" in page.html for page in (owner.request(held), owner.get("approvals/")))


def test_a_withdrawn_request_and_a_steered_call_that_was_stopped_read_as_not_run(team, visit, run, held):
    steered = run.ask("refund", REFUND, key="steered")
    team.owner.decide(steered, "steer", args={**REFUND, "amount": 90})
    team.owner.control(run, "abort")
    owner = visit("owner")
    for request in (held, steered):
        assert "The step has not run. It will not run: the run has ended." in owner.request(request).text
    assert ("is-steered" in owner.run(run).html, owner.run(run).text.count("not run It will not run")) == (False, 2)


def test_a_quorums_banner_names_every_voter(team, visit, run):
    team.require_votes(2, "owner", "backup")
    held = run.ask("refund", REFUND)
    for voter in (team.owner, team.backup):
        voter.decide(held, "approve")
    assert f"approved by {team.owner.name} and {team.backup.name}" in visit("owner").request(held).text


def test_what_the_agent_said_it_would_do_next_goes_once_it_has_done_a_step(visit, run, ledger):
    run.post("checkpoint", key="planned", next="Email the customer")
    assert "The agent says: Email the customer" in visit("owner").run(run).text
    run.act(ledger, "email")
    assert "The agent says:" not in visit("owner").run(run).text


def test_the_approver_sees_the_present_total_and_a_vote_on_an_older_one_is_sent_back(team, visit, run):
    team.set_rules(SPLIT_REFUND)
    held, other = (run.ask("refund", {**REFUND, "amount": n}, key=str(n)) for n in (500, 2000))
    page = visit("owner").request(held)
    team.backup.decide(other, "approve")
    again = page.send("approve", reason="Small enough")
    for words in ("grown from 500 to 2500", "now comes to 2500", "includes 2000 which is approved", "It was 500"):
        assert words in again.text
    assert "You approved refund" in again.send("approve").text


@pytest.mark.parametrize("quorum", [1, 2])
def test_a_one_use_grant_is_kept_for_the_request_that_it_was_made_from(team, visit, run, quorum):
    team.require_votes(quorum, "owner", "backup")
    older, made_from = (run.ask("refund", REFUND, key=key) for key in ("older", "mine"))
    review = visit("owner").get(f"approvals/{made_from['approval']}/grant/").send(reason="This one", max_uses=1)
    review.send(reviewed=next(button["value"] for button in review.buttons if button.get("name") == "reviewed"))
    later = run.ask("refund", REFUND, key="later")
    for held in (older, later, made_from) if quorum == 2 else ():
        team.backup.decide(held, "approve")
    assert [run.ask("refund", REFUND, key=key)["verdict"] for key in ("later", "older", "mine")] == [
        "wait",
        "wait",
        "go",
    ]


def test_an_email_with_no_mail_server_is_not_sent_and_the_pages_say_so(team, visit, run, held, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    tasks.deliver()
    assert list(models.Delivery.objects.values_list("state", "due_at")) == [("unsent", None)]
    assert "not sent" in visit("admin").get("notifications/deliveries/").text
    assert f"It did not reach {team.owner.name}@example.com. No mail server is set" in visit("owner").run(run).text
    assert "1 email was not sent" in visit("admin").get("").text


@pytest.mark.parametrize("typed", [{"decision": "deny", "instruction": "Offer a voucher"}, {"decision": "approve"}])
def test_a_decision_sent_after_the_sign_in_expired_comes_back_and_decides_nothing(team, visit, run, held, typed):
    page = visit("owner").request(held)
    Session.objects.all().delete()
    sign_in = page.send(**typed, reason="I rang the customer")
    back = sign_in.send(username=team.owner.name, password=team.password_for("owner"))
    assert (back.path, "nothing was decided" in back.text, run.status) == (page.path, True, "waiting")
    assert {**typed, "reason": "I rang the customer"}.items() <= back.form(typed["decision"]).items()
    assert "I rang the customer" not in back.visitor.request(held).html
    back.send(typed["decision"])
    assert run.status == "running"


def test_a_form_that_may_hold_a_secret_is_not_kept_and_its_sender_is_told(team, visit):
    page = visit("admin").get("people/add/")
    Session.objects.all().delete()
    sign_in = page.send(username="newcomer", reason="Joined")
    assert ["newcomer" in str(session.get_decoded()) for session in Session.objects.all()] == [False]
    back = sign_in.send(username=team.admin.name, password=team.password_for("admin"))
    assert (back.path, "nothing was decided or saved" in back.text) == (page.path, True)


def test_banners_escalations_and_notifications_name_the_action_and_not_its_key(team, visit, run, doubt):
    owner = visit("owner")
    assert "whether refund (amount: 20) took effect" in owner.run(run).text
    for page in (owner.run(run), owner.get(f"escalations/{doubt['id']}/")):
        assert ("About refund (amount: 20):" in page.text, f"About {HASHED}" in page.text) == (True, False)
    assert "reported that refund (amount: 20) may or may not" in owner.run(run).text
    notice = models.Delivery.objects.get().notice
    assert (notice.tool, notice.args) == ("refund", None)


def test_a_budgets_figures_add_up(team, visit, run, clock):
    team.configure(dormancy={"max_total": "3h"})
    run.sleep(team.owner.name, "first", max_seconds=1800)
    clock(1801)
    team.owner.control(run, "budget", key="more", seconds=3600)
    run.sleep(team.owner.name, "second", max_seconds=7200)
    figures = "1 hour 30 minutes left. 30 minutes used and 2 hours reserved, of 4 hours (the budget itself is 3 hours)."
    assert figures in visit("owner").run(run).text
