"""The page on which a person decides like requests together. It never updates, so what is sent is what was seen."""

from collections import Counter
from typing import Any, NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from approvals import masking
from approvals.access import Caller
from approvals.admin.forms.groups import MOST_TOGETHER, DecideTogether, why_alone
from approvals.admin.inbox import on_to_the_next
from approvals.admin.pages import inbox_of, show
from approvals.browsers import posted
from approvals.domain.approvals import figures
from approvals.models.store import stored_state
from approvals.selectors.inbox_rows import Request, in_order
from approvals.selectors.waiting import Filters, Sorted
from approvals.text.html import counted
from audit import jsontext

_MOST_COLUMNS = 5


class Row(NamedTuple):
    """`differing` are its arguments that not all share. `totals` are by rule, as if all were approved."""

    request: Request
    differing: dict[str, Any]
    totals: list[tuple[str, str]]
    why_alone: str | None = None


def group_page(request: HttpRequest, caller: Caller) -> HttpResponse:
    form, filters = DecideTogether(posted(request), caller), Filters.of(request.GET)
    if form.submit():
        return on_to_the_next(request, caller, _report(request, form))
    tokens = Sorted(inbox_of(request).requests, filters).like(request.GET.get("like", ""))
    # A form that is sent back keeps its rows, and gains none that its sender has not seen.
    seen = form.data.get("shown", "").split() if form.is_bound else None
    requests = in_order([token for token in tokens if seen is None or token in seen][:MOST_TOGETHER])
    if not requests:
        messages.info(request, "None of those requests waits for you now.")
        return redirect(reverse("admin:inbox", query=filters.given))
    state = stored_state()
    alone = {one.approval.token: why_alone(state, one.approval) for one in requests}
    tabled = [one for one in requests if not alone[one.approval.token]]
    totals = {
        token: {rule: f"{total:f}" for rule, total in its.items()}
        for token, its in figures.together(state, [one.approval for one in tabled], timezone.now()).items()
        if its
    }
    shared = _shared([one.approval.args or {} for one in tabled])
    rows = [
        Row(
            one,
            {name: value for name, value in (one.approval.args or {}).items() if name not in shared},
            [(rule.partition(":")[2], total) for rule, total in totals.get(one.approval.token, {}).items()],
        )
        for one in tabled
    ]
    columns = list(dict.fromkeys(name for row in rows for name in row.differing))
    return show(
        request,
        "group",
        "Like requests",
        form.status,
        # Another agent's fields must hide nothing from this approver.
        masking_scope=masking.MaskingScope([a for one in requests for a in state.agents_above(one.run)]),
        form=form,
        first=requests[0],
        shown=[one.approval.token for one in requests],
        more=len(tokens) - len(requests),
        shared=shared,
        rows=rows,
        columns=columns if len(columns) <= _MOST_COLUMNS else None,
        one_run=len({one.run.id for one in tabled}) == 1,
        apart=[Row(one, {}, [], alone[one.approval.token]) for one in requests if alone[one.approval.token]],
        totals=jsontext.dumps(totals) if totals else None,
        filters=filters,
    )


def _shared(calls: list[dict[str, Any]]) -> dict[str, Any]:
    """Spelt alike too: 1, 1.0 and true are three values."""
    spelt = Counter((name, jsontext.dumps(value)) for args in calls for name, value in args.items())
    first = calls[0] if len(calls) > 1 else {}
    return {name: value for name, value in first.items() if spelt[name, jsontext.dumps(value)] == len(calls)}


def _report(request: HttpRequest, form: DecideTogether) -> str:
    for why, count in Counter(form.refused).items():
        messages.warning(request, f"Your decision on {counted(count, 'request')} was not recorded. {why}")
    outcomes = Counter(approval.status for approval in form.decided)
    return " ".join(
        f"Your vote on {counted(count, 'request')} is counted."
        if status == "pending"
        else f"You {status} {counted(count, 'request')}."
        for status, count in outcomes.items()
    )
