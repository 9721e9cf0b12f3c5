"""Requests in Slack, through the real SDK, with the worker's task and the listener's handler run in this process."""

import json

import pytest

from approvals import models, tasks
from approvals.commands import outbox
from tests.approvals.admin.visitor import Visitor
from tests.support.slack import buttons, parts, words
from tests.support.team import LARGE_REFUND, REFUND, SPLIT_REFUND

CHANNEL = "C0REFUNDS"
OK = {"preset": "Checked and correct"}
slow = pytest.mark.slow


def ask(team, args=REFUND, **more):
    run = team.agent.open(heartbeat_seconds=3600)
    run.held = run.ask("refund", args, **more)
    tasks.deliver()
    return run


def question(team, schema):
    run = team.agent.open()
    run.post("steps", key="q", attempt="a", question={"prompt": "Which carrier?", "schema": schema})
    tasks.deliver()
    return run


def votes(run):
    kinds = ("approval.voted", "approval.approved", "approval.denied", "approval.answered")
    return [entry for entry in run.journal() if entry["type"] in kinds]


def test_a_request_is_approved_there_once_and_every_copy_says_so(team, slack, owner, ledger):
    team.configure(notify=[{"slack": CHANNEL}])
    run = ask(team, reason="It arrived broken")
    [direct], [shared] = owner.messages, slack.to(CHANNEL)
    for fact in ('order: "ORD-3300"\namount: 180', "large refund", "args.amount > 100", "broken", team.owner.name):
        assert fact in words(direct)
    assert (list(buttons(direct)), list(buttons(shared))) == (["Approve", "Deny", "Open"], ["Deny", "Open"])
    assert buttons(direct)["Open"]["url"].endswith(f"/admin/approvals/{run.held['approval']}/")

    dialog, second = owner.tap(direct, "Approve"), owner.tap(direct, "Approve")
    assert "Pick a reason" in owner.submit(dialog)["errors"]["words"]
    owner.submit(dialog, **OK, words="Saw the photo")
    owner.send(owner.last)
    owner.submit(second, **OK)
    tasks.deliver()

    [vote] = votes(run)
    assert (vote["actor"]["name"], vote["data"]["via"]) == (team.owner.name, "slack")
    assert vote["data"]["reason"] == "Checked and correct. Saw the photo"
    assert run.act(ledger, "refund", REFUND, reason="It arrived broken")["verdict"] == "go"
    for copy in slack.messages:
        assert (f"Approved by {team.owner.name}" in words(copy), list(buttons(copy))) == (True, ["Open"])
    assert not [secret for secret in ("amount: 180", "broken", "photo") if secret in json.dumps(shared)]
    tasks.deliver()
    assert (len(slack.messages), slack.calls.count("chat.update"), outbox.is_due()) == (2, 2, False)


@slow
@pytest.mark.parametrize(("end", "said"), [("deny", "Denied by"), ("abort", "withdrawn"), ("wait", "has expired")])
def test_a_message_follows_what_happens_elsewhere(team, owner, clock, end, said):
    team.configure(escalation={"after": "10m", "expire": "10m"})
    run = ask(team)
    dialog = owner.tap(owner.messages[0], "Approve")
    {
        "deny": lambda: team.backup.decide(run.held, "deny"),
        "abort": lambda: team.owner.control(run, "abort"),
        "wait": lambda: (clock(601), tasks.sweep()),
    }[end]()
    assert outbox.is_due()
    tasks.deliver()
    owner.submit(dialog, **OK)
    assert (said in words(owner.messages[0]), list(buttons(owner.messages[0]))) == (True, ["Open"])
    assert owner.told[-1].startswith("This request")


@pytest.mark.parametrize(
    ("changed", "args", "why"),
    [
        ({"slack_dm_arguments": False}, {"note": "private"}, "not sent to Slack"),
        pytest.param({"secret_fields": ["note"]}, {"note": "private"}, "masked", marks=slow),
        pytest.param({}, {"password": "private"}, "masked", marks=slow),
        pytest.param({}, {"note": "private" * 500}, "too long", marks=slow),
    ],
)
def test_what_was_not_shown_whole_can_be_denied_and_not_approved(team, slack, owner, changed, args, why):
    team.configure(**changed)
    run = ask(team, {**REFUND, **args})
    [message] = owner.messages
    assert (list(buttons(message)), why in words(message)) == (["Deny", "Open"], True)
    assert "private" not in json.dumps(message)

    assert owner.tap(message, "Deny", action_id="approve") is None
    dialog = owner.tap(message, "Deny")
    owner.submit({**dialog, "callback_id": "approve"}, words="Fine")
    assert (votes(run), [why in said for said in owner.told[-2:]]) == ([], [True, True])
    owner.submit(dialog, preset="Against policy")
    assert [(vote["type"], vote["data"]["via"]) for vote in votes(run)] == [("approval.denied", "slack")]


@slow
@pytest.mark.parametrize("at_first", [True, False])
def test_arguments_must_have_been_shown_and_still_be_allowed(team, owner, at_first):
    team.configure(slack_dm_arguments=at_first)
    run = ask(team)
    dialog = owner.tap(owner.messages[0], "Deny")
    team.configure(slack_dm_arguments=not at_first)
    owner.submit({**dialog, "callback_id": "approve"}, words="Fine")
    assert (votes(run), owner.told[-1].endswith("Open it to approve.")) == ([], True)


@slow
def test_slack_never_stands_in_for_a_step_up(team, owner):
    run = ask(team)
    dialog = owner.tap(owner.messages[0], "Approve")
    team.set_rules({**LARGE_REFUND, "step_up": True})
    owner.submit(dialog, **OK)
    assert (votes(run), "passkey" in owner.told[-1]) == ([], True)
    team.owner.control(run, "abort")
    ask(team)
    assert [list(buttons(message)) for message in owner.messages] == [["Open"], ["Deny", "Open"]]


@slow
def test_a_subagents_arguments_need_its_own_leave_too(team, owner, link):
    helper, outsider = team.subagent(), link("outsider")
    team.agent.open().child(helper).ask("refund", REFUND)
    tasks.deliver()
    assert {"amount: 180" in words(message) for message in [*owner.messages, *outsider.messages]} == {False}


def test_an_agents_words_are_plain_text_with_nothing_unseen(team, owner):
    hostile = "<!channel> <https://evil.example|ok> &lt; \u202e\u200b\namount: 1"
    team.agent.open(intent=hostile).ask(hostile, {hostile: hostile}, key="k", ask=True, reason=hostile)
    tasks.deliver()
    [message] = owner.messages
    assert {part["type"] for part in parts(message["blocks"]) if isinstance(part.get("text"), str)} == {"plain_text"}
    assert r'"<!channel> <https://evil.example|ok> \u0026lt; \u202e\u200b\namount: 1"' in words(message)
    assert not [sign for sign in ("\u202e", "\u200b", "\namount") if sign in words(message) + message["text"]]
    assert not {"<", ">"} & set(message["text"])


@slow
def test_only_someone_who_may_vote_in_the_portal_votes_there(team, slack, owner, link, user):
    team.configure(notify=[{"slack": CHANNEL, "arguments": True}])
    outsider, auditor, backup, run = link("outsider"), link("auditor"), link("backup"), ask(team)
    [message] = slack.to(CHANNEL)
    dialog = backup.tap(message, "Approve")
    team.set_person("backup", active=False)
    team.set_person("backup", active=True)
    refused = [outsider, auditor, backup, user("USTRANGER")]
    for one in (*refused, user(owner.id, workspace="T0OTHER"), user(owner.id, home="T0OTHER")):
        assert one.tap(message, "Approve") is None
        one.submit(dialog, **OK)
    assert votes(run) == []
    assert [one.told[-1][:20] for one in refused] == [
        "No such approval.",
        "Deciding needs the a",
        *["This Slack account i"] * 2,
    ]
    owner.submit(owner.tap(message, "Approve"), **OK)
    assert len(votes(run)) == 1


@slow
def test_a_quorum_counts_each_person_once_and_the_copies_show_the_votes(team, owner, link):
    backup = link("backup")
    team.require_votes(2, "owner", "backup")
    run = ask(team)
    for _ in range(2):
        owner.submit(owner.tap(owner.messages[0], "Approve"), **OK)
    tasks.deliver()
    assert "needs more votes" in owner.told[-1]
    assert f"{team.owner.name} voted for it. It waits for 1 of: {team.backup.name}" in words(backup.messages[0])
    backup.submit(backup.tap(backup.messages[0], "Approve"), **OK)
    assert [vote["type"] for vote in votes(run)] == ["approval.voted", "approval.approved"]


@slow
def test_a_total_that_has_grown_since_the_message_is_shown_anew_before_it_is_approved(team, owner):
    team.set_rules(SPLIT_REFUND)
    run = ask(team)
    [message] = owner.messages
    assert "comes to 180, against a threshold of 100" in words(message)
    team.agent.open().act([], "refund", {**REFUND, "amount": 50})
    owner.submit(owner.tap(message, "Approve"), **OK)
    assert (votes(run), "grown from 180 to 230" in owner.told[-1]) == ([], True)
    tasks.deliver()
    assert "comes to 230" in words(message)
    owner.submit(owner.tap(message, "Approve"), **OK)
    assert len(votes(run)) == 1


PYDANTIC = {
    "$defs": {"Carrier": {"enum": ["DHL", "UPS"], "title": "Carrier", "type": "string"}},
    "type": "object",
    "required": ["carrier", "days", "insured"],
    "properties": {
        "carrier": {"$ref": "#/$defs/Carrier"},
        "days": {"type": "integer", "maximum": 5},
        "insured": {"type": "boolean"},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    },
}


@slow
@pytest.mark.parametrize(
    ("schema", "entered", "answer"),
    [
        (None, {"answer0": "The cheaper one"}, "The cheaper one"),
        ({"type": "string", "format": "date"}, {"answer0": "2027-01-04"}, "2027-01-04"),
        ({"oneOf": [{"const": 1}, {"const": "two"}]}, {"answer0": "1"}, 1),
        (
            PYDANTIC,
            {"answer0": "UPS", "answer1": " 2", "answer2": "No"},
            {"carrier": "UPS", "days": 2, "insured": False},
        ),
    ],
)
def test_a_question_is_answered_there(team, owner, schema, entered, answer):
    run = question(team, schema)
    assert "Which carrier?" in words(owner.messages[0])
    assert owner.submit(owner.tap(owner.messages[0], "Answer"), **entered, words="I know them") is None
    assert [(vote["data"]["answer"], vote["data"]["via"]) for vote in votes(run)] == [(answer, "slack")]


@slow
@pytest.mark.parametrize(("days", "problem"), [("9", "maximum"), ("soon", "Enter a number")])
def test_a_wrong_answer_keeps_its_dialog_open(team, owner, days, problem):
    run = question(team, PYDANTIC)
    said = owner.submit(owner.tap(owner.messages[0], "Answer"), answer0="UPS", answer1=days, answer2="No", words="So")
    assert (said["response_action"], problem in said["errors"]["answer1"], votes(run)) == ("errors", True, [])


@slow
@pytest.mark.parametrize("schema", [{"type": "array"}, True, {"enum": ["x" * 80]}, {"type": "object"}])
def test_a_question_that_no_dialog_fits_is_left_to_the_portal(team, owner, schema):
    question(team, schema)
    assert list(buttons(owner.messages[0])) == ["Deny", "Open"]


@slow
def test_an_escalation_is_a_reply_in_the_thread_and_is_updated_too(team, owner, link, clock):
    backup, run = link("backup"), ask(team)
    clock(31 * 60)
    tasks.sweep()
    tasks.deliver()
    [request, reply], [first_word] = owner.messages, backup.messages
    assert (reply["thread_ts"], first_word.get("thread_ts")) == (request["ts"], None)
    backup.submit(backup.tap(first_word, "Approve"), **OK)
    tasks.deliver()
    assert ["Approved by" in words(one) for one in (request, reply, first_word)] == [True] * 3
    assert len(votes(run)) == 1


def test_a_burst_is_one_message_that_counts_and_hands_out_the_next(team, owner, clock):
    def settle():
        for _ in range(2):
            clock(6)
            tasks.deliver()

    held = [team.agent.open().ask("refund", {"amount": amount}) for amount in (201, 202, 203)]
    tasks.deliver()
    held.append(ask(team, {"amount": 204}).held)
    settle()
    first, summary = sorted(owner.messages, key=lambda message: "Show the next" in buttons(message))
    assert "amount: 201" in words(first)
    assert "3 requests are waiting" in words(summary)
    owner.tap(summary, "Show the next")
    owner.send(owner.last)
    settle()
    _, _, shown = owner.messages
    assert "amount: 202" in words(shown)
    owner.submit(owner.tap(shown, "Approve"), **OK)
    settle()
    assert ("2 requests are waiting" in words(summary), "Approved by" in words(shown)) == (True, True)
    for one in held[2:]:
        team.owner.decide(one, "deny")
    settle()
    assert ("none is waiting" in words(summary), list(buttons(summary))) == (True, ["Open the inbox"])
    assert (len(owner.messages), outbox.is_due()) == (3, False)


@slow
def test_slack_is_left_alone_for_as_long_as_it_asks_and_a_failed_update_is_made_later(team, slack, owner, clock):
    slack.failures = ["ratelimited"]
    run = ask(team)
    clock(20)
    tasks.deliver()
    assert (owner.messages, models.Delivery.objects.get(state="pending").error) == ([], "Slack answered ratelimited.")
    clock(15)
    tasks.deliver()
    slack.failures = ["internal_error"]
    team.owner.decide(run.held, "deny")
    tasks.deliver()
    clock(3)
    tasks.deliver()
    assert ["Denied by" in words(message) for message in owner.messages] == [True]


@slow
def test_a_channel_is_added_tested_and_written_back_to_the_config_file(team, slack):
    admin = Visitor(team.name("admin"))
    page = admin.get(f"notifications/agents/{team.agent.name}/add/")
    assert "channel's ID" in page.send(kind="slack", target="#refunds", reason="Ours").text
    page.send(kind="slack", target=CHANNEL, reason="Ours")
    admin.post("notifications/", test=f"slack:{CHANNEL}")
    tasks.deliver()
    assert "A test from agentpause" in words(slack.to(CHANNEL)[0])
    written = team.portal.command("config")
    team.portal.apply(written)
    assert (f"slack: {CHANNEL}" in written, team.portal.command("config")) == (True, written)
