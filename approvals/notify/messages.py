"""The words of a notification. Its link opens a page, and never decides."""

import math
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone
from msgspec.structs import asdict

from approvals.browsers import public_link
from approvals.models.bookkeeping import Notice
from approvals.notify.quoting import quoted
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
    "total_nearly_spent": "has nearly spent a budget",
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


def link(notice: Notice) -> str:
    if notice.type == "summary":
        return public_link("admin:inbox")
    if notice.approval:
        return public_link("admin:decision", notice.approval)
    if notice.run:
        return public_link("admin:run", notice.run)
    if notice.agent:
        return public_link("admin:agent", notice.agent)
    return public_link("admin:audit_log" if notice.type in _LOG_TEMPLATES else "admin:index")


def title(notice: Notice) -> str:
    if notice.type in _TITLES:
        return _TITLES[notice.type]
    if notice.type == "quota.reached":
        return f"{notice.agent} has reached a quota"
    if notice.kind:
        return f"{notice.agent} {_HEADLINES[notice.kind]}"
    return f"{notice.agent} asks to use {quoted(notice.tool, 60)}" if notice.tool else f"{notice.agent} has a question"


def body(notice: Notice, room: float = math.inf, counts: list[str] | None = None) -> str:
    """One that has no room for it all keeps its link, which a service would otherwise cut off.

    `counts` are a summary's lines.
    """
    whole = _whole_body(notice) if counts is None else "\n".join([*counts, "", "See them all:", link(notice)])
    if len(whole) <= room or notice.type == "log.checkpointed":
        return whole
    lines, ending = whole.splitlines()[:-2], f"[The rest is left out]\n{link(notice)}"
    while lines and len("\n".join([*lines, ending])) > room:
        lines.pop()
    return "\n".join([*lines, ending]) if len(ending) <= room else link(notice)


def _argument(value: Any) -> str:
    return quoted(value, 500) if value and isinstance(value, str) else quoted(jsontext.dumps(value), 500)


def _whole_body(notice: Notice) -> str:
    args = list((notice.args or {}).items())
    shown = [(quoted(name, 60), _argument(value)) for name, value in args[:_MOST_ARGUMENTS]]
    return render_to_string(
        f"email/{_LOG_TEMPLATES.get(notice.type, 'notice')}.txt",
        {
            "is_test": notice.type == "destination.tested",
            "title": title(notice),
            "message": quoted(notice.message or "", 400),
            "intent": quoted(notice.intent or ""),
            "tool": quoted(notice.tool or ""),
            "question": quoted(notice.question or "", 400),
            "args": shown,
            "more_args": len(args) - len(shown),
            "args_left_out": notice.args_left_out,
            "rules": [quoted(rule) for rule in notice.rules],
            "expires": notice.expires_at and f"{timezone.localtime(notice.expires_at):%Y-%m-%d %H:%M %Z}",
            "people": notice.people,
            "checkpoint": notice.checkpoint,
            "key": notice.verifier_key,
            "link": link(notice),
        },
    )


def webhook_body(notice: Notice) -> dict[str, Any]:
    """It is for programs, so an agent's words are in it unchanged, but for credentials."""
    facts = {name: value for name, value in asdict(notice).items() if value is not None and value != ()}
    envelope = {"type": facts.pop("type"), "timestamp": facts.pop("time")}
    return {**envelope, "data": {**facts, "url": link(notice)}}
