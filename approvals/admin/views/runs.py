from typing import get_args

from django.http import HttpRequest, HttpResponse

from approvals import access
from approvals.access import Caller
from approvals.actions import deadlines
from approvals.admin.pages import paged, show
from approvals.admin.words.runs import HIDDEN_BY_LOSS
from approvals.contract.state.runs import Status
from approvals.models.store import records, stored_world


def run_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    rows = access.visible_runs(stored_world(), caller)
    deadlines.enforce(rows)
    choices = {
        "status": list(get_args(Status)),
        "liveness": ["ok", "lost"],
        "agent": list(rows.order_by("agent_id").values_list("agent", flat=True).distinct()),
    }
    chosen = {name: value for name in choices if (value := request.GET.get(name))}
    if any(value not in choices[name] for name, value in chosen.items()):
        rows = rows.none()
    else:
        for name, value in chosen.items():
            rows = rows.filter(lost=value == "lost") if name == "liveness" else rows.filter(**{name: value})
        if chosen.get("status") in HIDDEN_BY_LOSS and "liveness" not in chosen:
            rows = rows.filter(lost=False)
    page = paged(request, rows.order_by("-opened_at", "id"), 50)
    filters = [(name, values, chosen.get(name)) for name, values in choices.items()]
    return show(request, "runs", "Runs", page=page, runs=records(page), filters=filters, filtered=bool(chosen))
