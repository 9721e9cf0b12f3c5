"""The words of a notification. Its link opens a page, and never decides."""

import re
import unicodedata
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from msgspec.structs import asdict

from approvals.models.outbox import Notice
from audit import jsontext

_HEADLINES = {
    "unanswered": "is still waiting for a decision",
    "quorum_unreachable": "has a request that too few people may approve",
    "unknown_outcome": "has a step whose outcome is unknown",
    "contradiction": "sent reports that contradict each other",
    "lost": "has gone silent",
    "unclaimed": "has a run that no worker has taken",
    "once_key_unused": "has a run that waits for a key which another run is not using",
    "paused_by_agent": "has paused a run",
    "credentials_failed": "has a credential that no longer works",
    "interrupted": "was cut short in a prohibited interruption",
    "not_undone": "has a step that was not undone",
    "not_stopping": "has not stopped for a pause",
    "budget_spent": "has spent its dormancy budget",
    "sleep_refused": "asked for a sleep that can no longer go ahead",
    "handed_over": "has a run that changed hands",
    "obligation": "has left an obligation to be seen to",
}
_TITLES = {
    "destination.tested": "A test from agentpause",
    "log.checkpointed": "A checkpoint of the agentpause log",
    "log.verification_failed": "The agentpause log failed its verification",
}
_LOG_TEMPLATES = {"log.checkpointed": "checkpoint", "log.verification_failed": "verification_failed"}
_MOST_ARGUMENTS = 20


def inert(text: str, limit: int = 200) -> str:
    """An agent's words on one line, with nothing that a chat or mail program takes for markup, a mention or a link."""
    letters = (
        c if unicodedata.category(c)[0] in "LMN" or c in ".,;:!?'\"()%$€£¥+=-_" else " " for c in text[: limit * 4]
    )
    line = " ".join("".join(letters).split())
    line = re.sub(r"\.(?=\w)(?!\d{1,2}\b(?!\.))", "\N{ONE DOT LEADER}", line)  # or a name like pay.example is a link
    line = re.sub(r":(?=\S)(?!(?<=\d:)\d)|\b_+|_+\b", lambda found: ": " if found[0] == ":" else "", line)
    return line if len(line) <= limit and len(text) <= limit * 4 else f"{line[:limit]}…"


def link(notice: Notice) -> str:
    if notice.approval:
        path = reverse("admin:decision", args=[notice.approval])
    elif notice.type in _LOG_TEMPLATES:
        path = reverse("admin:audit_log")
    else:
        path = reverse("admin:run", args=[notice.run]) if notice.run else reverse("admin:index")
    return f"{settings.AGENTPAUSE_PUBLIC_URL or 'http://127.0.0.1:8000'}{path}"


def title(notice: Notice) -> str:
    if notice.type in _TITLES:
        return _TITLES[notice.type]
    if notice.kind:
        return f"{notice.agent} {_HEADLINES[notice.kind]}"
    return f"{notice.agent} asks to use {inert(notice.tool, 60)}" if notice.tool else f"{notice.agent} has a question"


def body(notice: Notice) -> str:
    args = list((notice.args or {}).items())
    shown = [(inert(name, 60), inert(jsontext.dumps(value))) for name, value in args[:_MOST_ARGUMENTS]]
    return render_to_string(
        f"email/{_LOG_TEMPLATES.get(notice.type, 'notice')}.txt",
        {
            "is_test": notice.type == "destination.tested",
            "title": title(notice),
            "message": inert(notice.message or "", 400),
            "intent": inert(notice.intent or ""),
            "tool": inert(notice.tool or ""),
            "question": inert(notice.question or "", 400),
            "args": shown,
            "more_args": len(args) - len(shown),
            "rules": [inert(rule) for rule in notice.rules],
            "expires": notice.expires_at and f"{timezone.localtime(notice.expires_at):%Y-%m-%d %H:%M %Z}",
            "people": notice.people,
            "checkpoint": notice.checkpoint,
            "key": notice.verifier_key,
            "link": link(notice),
        },
    )


def webhook_body(notice: Notice) -> dict[str, Any]:
    """It is for programs, so an agent's words are in it unchanged."""
    facts = {name: value for name, value in asdict(notice).items() if value is not None and value != ()}
    envelope = {"type": facts.pop("type"), "timestamp": facts.pop("time")}
    return {**envelope, "data": {**facts, "url": link(notice)}}
