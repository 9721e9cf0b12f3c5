"""The audit log: whether it can be trusted, and what it says."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from approvals.access import Caller
from approvals.actions.auditing import evidence, searches
from approvals.actions.auditing.searches import Mark
from approvals.admin.forms.audit_filters import FilterBar
from approvals.admin.pages import show
from approvals.admin.words.timeline import lines
from audit.models import Entry

_SEALED_WITHIN = timedelta(minutes=2)


def log(request: HttpRequest, caller: Caller) -> HttpResponse:
    status = evidence.status(caller)
    bar, asked = FilterBar(request.GET, "before", "far"), request.GET.get("before")
    before = _mark(asked) if asked else None
    if asked and not before:
        bar.problems["before"] = f"There is no entry “{asked[:40]}”."
    context: dict[str, Any] = {
        "standing": status,
        "lagging": status.unsealed_since and timezone.now() - status.unsealed_since > _SEALED_WITHIN,
        "bar": bar,
        "before": before,
    }
    if bar.problems:
        return show(request, "audit/log", "Audit log", 400, **context)
    far = bool(before) and "far" in request.GET  # never on the newest page, which is fetched at every change
    found = searches.page(caller, bar.filters, before, far=far)
    older = urlencode({**bar.given, "before": found.older.id}) if found.older else None
    return show(request, "audit/log", "Audit log", found=found, lines=lines(found.entries), older=older, **context)


def verify(request: HttpRequest, caller: Caller) -> HttpResponse:
    if request.method == "POST":
        evidence.request_verification(caller)
    return redirect("admin:audit_log")


def _mark(text: str) -> Mark | None:
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        return None
    found = Entry.objects.filter(id=int(text)).values_list("time", "id").first()
    return Mark(*found) if found else None
