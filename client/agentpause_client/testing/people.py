"""Requests in the name of a sandbox's owner, or of a person in its config file."""

from typing import Any

from agentpause_client.drivers import BLOCKING, run_blocking
from agentpause_client.testing.server import Server
from agentpause_client.transport.portal import Portal
from agentpause_client.values import Json, encode


class People:
    def __init__(self, server: Server, owner: str) -> None:
        self._server = server
        self._owner = owner
        self._signed_in: dict[str, Portal] = {}

    def get(self, path: str) -> Json:
        return run_blocking(self._as(self._owner).send(BLOCKING, "GET", path)).body

    def post(self, person: str | None, path: str, /, **body: Any) -> Json:
        return run_blocking(self._as(person or self._owner).send(BLOCKING, "POST", path, content=encode(body))).body

    def close(self) -> None:
        for portal in self._signed_in.values():
            portal.connections.close()

    def _as(self, person: str) -> Portal:
        if person not in self._signed_in:
            token = self._server.operate("token", person)
            self._signed_in[person] = Portal(self._server.url, token, patience=0, use_proxies=False)
        return self._signed_in[person]
