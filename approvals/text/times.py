import re
from datetime import datetime
from itertools import pairwise

from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from approvals.text.html import counted

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def duration(seconds: int) -> str:
    """Exact, for a setting."""
    parts = []
    for unit, size in _UNITS:
        whole, seconds = divmod(seconds, size)
        if whole:
            parts.append(counted(whole, unit))
    return " ".join(parts) or "0 seconds"


def roughly(seconds: int) -> str:
    """Rounded down to its largest unit and the next, so that it never promises more than there is."""
    grain = next((smaller for (_, size), (_, smaller) in pairwise(_UNITS) if seconds >= size), 1)
    return duration(seconds - seconds % grain)


def tersely(seconds: int) -> str:
    """As `roughly`, where there is little room."""
    return re.sub(r" (d|h|min|s)[a-z]+", r" \1", roughly(seconds))


def when(moment: datetime) -> SafeString:
    local = timezone.localtime(moment)
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), f"{local.day} {local:%b %Y, %H:%M:%S %Z}")


def relative(moment: datetime) -> SafeString:
    """Rounded, with the exact time as its tooltip."""
    seconds = (moment - timezone.now()).total_seconds()
    unit, size = next((pair for pair in _UNITS[:-1] if abs(seconds) >= 1.5 * pair[1]), ("minute", 60))
    amount = counted(round(abs(seconds) / size), unit) if abs(seconds) >= 60 else "under a minute"
    words = f"in {amount}" if seconds > 0 else f"{amount} ago"
    exact = f"{timezone.localtime(moment):%d %b %Y, %H:%M:%S %Z}"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)
