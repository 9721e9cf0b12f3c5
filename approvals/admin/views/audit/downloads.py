"""Taking evidence away. Each download is a POST, since taking it is journalled."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from approvals import access
from approvals.access import Caller
from approvals.actions.auditing import evidence, reports
from approvals.admin.forms.audit_filters import FilterBar
from approvals.admin.pages import show
from approvals.admin.views.audit.erasure import visible_erasure
from approvals.admin.views.audit.sending import attachment
from approvals.contract.refusals import Conflict
from approvals.models.store import stored_world

_Files = dict[str, tuple[str, Callable[[], Iterable[bytes]]]]  # by the button's value: a name, and what makes it
_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl", "txt": "text/plain; charset=utf-8"}


def downloads(request: HttpRequest, caller: Caller) -> HttpResponse:
    status, today = evidence.status(caller), timezone.localdate()
    typed = request.POST if request.POST.get("file") == "report" else request.GET
    bar = FilterBar(typed, "file", "csrfmiddlewaretoken")
    chosen = {name: text.strip() for name, text in bar.given.items() if name in reports.FILTERS}
    files: _Files = {
        "export": (f"log-{today}.jsonl", partial(evidence.export, caller)),
        "bare": (f"log-{today}-bare.jsonl", partial(evidence.export, caller, payloads=False)),
        "checkpoint": (f"checkpoint-{today}.txt", lambda: [evidence.checkpoint(caller).encode()]),
        "key": ("verifier-key.txt", lambda: [f"{evidence.verifier_key(caller)}\n".encode()]),
    }
    if not bar.problems:
        files["report"] = (f"report-{today}.csv", partial(reports.report, caller, chosen))
    context = {"standing": status, "bar": bar, "left_out": bar.filters.types or bar.filters.text}
    return _offer(request, "downloads", "Downloads", files, **context)


def receipt(request: HttpRequest, caller: Caller, run_id: str) -> HttpResponse:
    world = stored_world()
    run = None if visible_erasure(world, caller, run_id) else access.run_for(world, caller, run_id)
    files: _Files = {
        "receipt": (f"receipt-{run_id[:8]}.jsonl", partial(evidence.receipt, caller, run_id)),
        "bare": (f"receipt-{run_id[:8]}-bare.jsonl", partial(evidence.receipt, caller, run_id, payloads=False)),
    }
    return _offer(request, "receipt", "Receipt", files, run=run)


def _offer(request: HttpRequest, template: str, title: str, files: _Files, **context: Any) -> HttpResponse:
    status, refusal = 200, None
    if request.POST.get("file") in files:
        name, make = files[request.POST["file"]]
        try:
            return cast(HttpResponse, attachment(name, _TYPES[name.rpartition(".")[2]], make))
        except (Conflict, evidence.CannotSign) as error:
            status, refusal = 503, str(error)
    elif request.method == "POST":
        status, refusal = 400, "Nothing was downloaded."
    names = {file: name for file, (name, _) in files.items()}
    return show(request, f"audit/{template}", title, status, names=names, refusal=refusal, **context)
