from typing import get_args

import pytest

from approvals import tasks
from approvals.contract.state import EscalationKind
from approvals.models.outbox import Notice
from approvals.notify import messages

pytestmark = pytest.mark.one_database

HOSTILE = (
    "x\r\nBcc: a@evil.example <!channel> @here [pay](https://evil.example/now) *now* `id` :100: tel:555 <b>\u202e\x00"
)


def test_an_agents_words_stay_text_in_mail_and_chat(team, receiver, mailoutbox):
    team.configure(notify=[{"apprise": receiver.url.replace("http", "json"), "arguments": True}])
    run = team.agent.open(intent=HOSTILE)
    run.ask(HOSTILE.rstrip("\x00"), {HOSTILE: HOSTILE}, key="k", ask=True)
    run.post("steps", key="q", attempt="a", question={"prompt": HOSTILE})
    run.sleep(team.owner.name, obligations=[{"what": HOSTILE}])
    tasks.deliver()

    sent = [mail.subject + mail.body for mail in mailoutbox] + [
        chat["title"] + chat["message"] for chat in receiver.bodies()
    ]
    assert len(sent) == 6
    for text in sent:
        assert "Bcc" in text
        assert [
            bad for bad in ("\nBcc", *"\r<>@[*`\u202e\x00", "https://", ":100", "tel:5", "evil.example") if bad in text
        ] == []


@pytest.mark.parametrize("text", ["Refund $19.90 on ORD-3300 (broken), by 09:00.", "lookup_order", "Übergrößen 日本語"])
def test_ordinary_words_are_left_as_they_are(text):
    assert messages.inert(text) == text


def test_every_kind_of_escalation_has_a_headline():
    titles = {
        messages.title(Notice(type="escalation.raised", time=None, kind=kind)) for kind in get_args(EscalationKind)
    }
    assert len(titles) == len(get_args(EscalationKind))
