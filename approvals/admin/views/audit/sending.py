"""Sending a file while it is still being made."""

from collections.abc import Callable, Iterable, Iterator
from threading import BoundedSemaphore

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from approvals.contract.refusals import Conflict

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
