"""A run's past: one raw entry, and the state as it was at a freeze."""

import re

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access
from approvals.access import Caller
from approvals.actions import accounts
from approvals.admin.pages import REVEALED, paged, show
from approvals.admin.queries.freezes import at_freeze
from approvals.admin.queries.progress import calls_among, steps_seen
from approvals.admin.views.audit.entry import details
from approvals.admin.views.audit.erasure import or_erased
from approvals.admin.words.timeline import FREEZES
from approvals.contract import events
from approvals.contract.refusals import NotFound
from approvals.contract.state import Run
from approvals.models.store import stored_world
from audit import journal
from audit.models import Entry


def _entry(caller: Caller, run_id: str, seq: int) -> tuple[Run, Entry]:
    run = access.run_for(stored_world(), caller, run_id)
    if not 1 <= seq <= run.seq:
        raise NotFound("entry")
    return run, journal.read(run.stream).get(seq=seq)


@or_erased
def raw_entry(request: HttpRequest, caller: Caller, run_id: str, seq: int) -> HttpResponse:
    run, entry = _entry(caller, run_id, seq)
    return show(request, "entry", f"Entry {seq}", run=run, **details(entry))


def reveal(request: HttpRequest, caller: Caller, run_id: str) -> HttpResponse:
    """Shows one of the run's pages unmasked, once, and journals that."""
    run, page = access.run_for(stored_world(), caller, run_id), request.POST.get("page", "")
    if not (page.startswith(reverse("admin:index")) and re.fullmatch(r"[\w/.~-]{1,300}", page)):
        return redirect("admin:run", run.id)
    accounts.record(caller, caller.name, events.CredentialsRevealed(run.id, page))
    request.session[REVEALED] = [run.id, page]
    return redirect(page)


@or_erased
def freeze(request: HttpRequest, caller: Caller, run_id: str, seq: int) -> HttpResponse:
    run, entry = _entry(caller, run_id, seq)
    if entry.type not in FREEZES:
        raise NotFound("freeze")
    then = Q(proposed_at__lte=entry.time) & (Q(seq__lte=seq) | ~Q(run=run.id))
    steps = steps_seen(stored_world(), caller, run).filter(then)
    page = paged(request, calls_among(steps).values_list("run", "key"), 50, "steps")
    frozen = at_freeze(run, entry, steps, list(page))
    return show(
        request, "freeze", "The run at its freeze", entry=entry, frozen=True, ledger_page=page, **frozen._asdict()
    )
