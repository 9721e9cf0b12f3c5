"""One request to an ASGI application in this process."""

import asyncio
from types import SimpleNamespace

from agentpause.asgi import application


def call(path, headers=(), *, peer="127.0.0.1", app=application):
    sent = []
    headers = [(name.lower().encode(), value.encode()) for name, value in dict(headers).items()]
    scope = {"type": "http", "method": "GET", "scheme": "http", "path": path, "headers": headers, "client": (peer, 1)}

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope, None, send))
    answered = {name.decode().lower(): value.decode() for name, value in sent[0]["headers"]}
    return SimpleNamespace(status=sent[0]["status"], headers=answered, scope=scope)
