"""The pages' WSGI handler. It has threads of its own, so that busy agents cannot keep a person from pausing them."""

from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings

from agentpause import errorpages
from approvals.api import bodies
from approvals.api.asgi import send_answer

THREADS = 3
_FORMS_AT_ONCE = 2


class Pages:
    def __init__(self, wsgi: Any) -> None:
        self._threads: Any = WSGIMiddleware(wsgi, workers=THREADS)
        self._largest: int = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        self._budget = bodies.Budget(_FORMS_AT_ONCE * self._largest)

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        """A request gets a thread only when its body is here, or a few that stall would take them all."""
        try:
            async with bodies.held(scope, receive, self._largest, self._budget) as body:
                unread = [{"type": "http.request", "body": body}]

                async def replay() -> Any:
                    return unread.pop() if unread else await receive()

                await self._threads(scope, replay, send)
        except bodies.Refused as refused:
            await send_answer(errorpages.refused_body(refused.response.status_code), send)
        except ConnectionAbortedError:
            return
