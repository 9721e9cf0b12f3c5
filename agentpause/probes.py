"""The answers to probes that need neither a thread nor the database."""

import threading
from typing import Any

from django.http import JsonResponse

from approvals.api.asgi import send_answer
from approvals.api.problems import problem

stopping = threading.Event()


async def alive(scope: dict[str, Any], receive: Any, send: Any) -> None:
    await send_answer(JsonResponse({"status": "ok"}), send)


async def not_ready(scope: dict[str, Any], receive: Any, send: Any) -> None:
    await send_answer(problem(503, "unavailable", "This node is stopping."), send)
