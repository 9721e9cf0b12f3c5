"""What a summary says. It is counted when it is sent, so it stores nothing of any run and is never out of date."""

from collections import Counter
from typing import NamedTuple

from approvals import models
from approvals.models.bookkeeping import STILL_OPEN
from approvals.notify import messages
from approvals.text.html import counted

_MOST_LINES = 10


class Summary(NamedTuple):
    title: str
    lines: list[str]  # none, once nothing waits


def of(summary: models.Delivery) -> Summary:
    """A request and its reminders count as one."""
    subjects = summary.counted.values_list("approval", "escalation")
    total = len({approval or escalation for approval, escalation in subjects})
    still_open = summary.counted.filter(STILL_OPEN).order_by("created_at").values_list("notice", flat=True)
    waiting = {notice.approval or notice.escalation: notice for notice in still_open}
    noun = "request" if (summary.burst or "").startswith("request ") else "escalation"
    if not waiting:
        return Summary(f"{counted(total, noun)} came, and none is waiting any more", [])
    groups = Counter(messages.title(notice) for notice in waiting.values()).most_common()
    lines = [f"{count:,} × {title}" for title, count in groups[:_MOST_LINES]]  # noqa: RUF001
    if rest := sum(count for _, count in groups[_MOST_LINES:]):
        lines.append(f"{rest:,} of other kinds")
    if total > len(waiting):
        lines.append(f"{total - len(waiting):,} more came, and no longer wait")
    return Summary(f"{counted(len(waiting), noun)} {'is' if len(waiting) == 1 else 'are'} waiting", lines)
