"""Taking evidence away, as a file that is sent while it is made. Each download is a POST, since it is journalled."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from threading import BoundedSemaphore
from typing import Any, cast

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from approvals import access
from approvals.access import Caller
from approvals.admin.erasure import visible_erasure
from approvals.admin.forms.audit import FilterBar, PackChoice
from approvals.admin.pages import show
from approvals.commands import evidence, packs, report
from approvals.domain.refusals import Conflict
from approvals.models.store import stored_state

# A download keeps one of the pages' four threads, and people must still be able to decide and to pause.
_slots = BoundedSemaphore(2)
_CHUNK_BYTES = 2**16  # each chunk crosses to the server's thread, which costs more than making a line


class _Body:
    """Django closes it, whether or not it was read to the end."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        self._lines, self._open = lines, True

    def __iter__(self) -> Iterator[bytes]:
        chunk = bytearray()
        try:
            for line in self._lines:
                chunk += line
                if len(chunk) >= _CHUNK_BYTES:
                    yield bytes(chunk)
                    chunk.clear()
        except Exception:
            yield bytes(chunk)
            raise  # the server then drops the connection, so the browser marks the download as failed
        yield bytes(chunk)

    def close(self) -> None:
        if self._open:
            self._open = False
            _slots.release()


def attachment(name: str, content_type: str, make: Callable[[], Iterable[bytes]]) -> StreamingHttpResponse:
    """`make` is not called if the download must be refused, so that nothing is journalled as taken."""
    if not _slots.acquire(blocking=False):
        raise Conflict("busy", "Two downloads are under way. Try again when one has finished.")
    try:
        body = _Body(make())
    except BaseException:
        _slots.release()
        raise
    headers = {"Content-Disposition": content_disposition_header(True, name), "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(body, content_type=content_type, headers=headers)


_Files = dict[str, tuple[str, Callable[[], Iterable[bytes]]]]  # by the button's value: a name, and what makes it
_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl",
    "txt": "text/plain; charset=utf-8",
    "zip": "application/zip",
}


def downloads(request: HttpRequest, caller: Caller) -> HttpResponse:
    status, today = evidence.status(caller), timezone.localdate()
    typed = request.POST if request.POST.get("file") == "report" else request.GET
    bar = FilterBar(typed, "file", "csrfmiddlewaretoken")
    chosen = {name: text.strip() for name, text in bar.given.items() if name in report.FILTERS}
    files: _Files = {
        "export": (f"log-{today}.jsonl", partial(evidence.export, caller)),
        "bare": (f"log-{today}-bare.jsonl", partial(evidence.export, caller, payloads=False)),
        "checkpoint": (f"checkpoint-{today}.txt", lambda: [evidence.checkpoint(caller).encode()]),
        "key": ("verifier-key.txt", lambda: [f"{evidence.verifier_key(caller)}\n".encode()]),
    }
    if not bar.problems:
        files["report"] = (f"report-{today}.csv", partial(report.report, caller, chosen))
    pack, pack_name = PackChoice(request.POST, bar), f"pack-{today}.zip"
    if pack.chosen:
        files["pack"] = (pack_name, partial(packs.pack, caller, pack.chosen))
    context = {"standing": status, "bar": bar, "left_out": bar.filters.types or bar.filters.text}
    context |= {"pack": pack, "pack_name": pack_name}
    return _offer(request, "downloads", "Downloads", files, **context)


def receipt(request: HttpRequest, caller: Caller, run_id: str) -> HttpResponse:
    state = stored_state()
    run = None if visible_erasure(state, caller, run_id) else access.run_for(state, caller, run_id)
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
