"""The answers to probes that need neither a thread nor the database."""

import threading
from typing import Any

from django.http import HttpResponse, JsonResponse

from approvals.api.problems import problem

stopping = threading.Event()


async def alive(scope: dict[str, Any], receive: Any, send: Any) -> None:
    await _answer(send, JsonResponse({"status": "ok"}))


async def not_ready(scope: dict[str, Any], receive: Any, send: Any) -> None:
    await _answer(send, problem(503, "unavailable", "This node is stopping."))


async def _answer(send: Any, response: HttpResponse) -> None:
    response["Content-Length"] = len(response.content)
    response["Cache-Control"] = "no-store"
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
