"""Plain requests to the portal, for what a person does and for setting a scene. It adds next to nothing to a timing."""

import json
import threading
from http.client import HTTPConnection
from time import monotonic
from typing import Any

from benchmarks.findings import require

_IDLE_SECONDS = 30  # well before the portal hangs up


class Rest(threading.local):
    def __init__(self, port: int, headers: dict[str, str]) -> None:
        self._connection = HTTPConnection("127.0.0.1", port, timeout=300)
        self._headers = {"Content-Type": "application/json", **headers}
        self._used_at = monotonic()

    @classmethod
    def bearing(cls, port: int, token: str) -> "Rest":
        return cls(port, {"Authorization": f"Bearer {token}"})

    def get(self, path: str) -> Any:
        return json.loads(self.send("GET", f"/api/v1{path}"))

    def post(self, path: str, **body: Any) -> Any:
        return json.loads(self.send("POST", f"/api/v1{path}", json.dumps(body).encode()))

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        if monotonic() - self._used_at > _IDLE_SECONDS:
            self._connection.close()
        self._connection.request(method, path, body, self._headers)
        response = self._connection.getresponse()
        content, self._used_at = response.read(), monotonic()
        require(response.status in (200, 201), f"{method} {path} got {response.status}: {content[:300]!r}")
        return content
