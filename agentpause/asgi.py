"""The web process: the API, the pages and the sockets."""

import asyncio
import os
from typing import Any

from channels.routing import URLRouter
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentpause.settings")
_wsgi = get_wsgi_application()

from agentpause import probes  # noqa: E402
from agentpause.pages import Pages  # noqa: E402
from agentpause.traffic import ObservedRouter  # noqa: E402
from approvals.api.asgi import ApiApplication  # noqa: E402
from approvals.live import consumers  # noqa: E402
from approvals.live.watcher import Watcher  # noqa: E402

_api, _pages = ApiApplication(), Pages(_wsgi)


def is_for_the_api(path: str) -> bool:
    return path.startswith(("/api/", "/mcp")) or path in ("/healthz", "/healthz/", "/metrics", "/.well-known/jwks.json")


async def _http(scope: dict[str, Any], receive: Any, send: Any) -> None:
    path = scope["path"]
    if path in ("/livez", "/livez/"):
        await probes.alive(scope, receive, send)
    elif path in ("/healthz", "/healthz/") and probes.stopping.is_set():
        await probes.not_ready(scope, receive, send)
    elif is_for_the_api(path):
        await _api(scope, receive, send)
    else:
        await _pages(scope, receive, send)


async def _lifespan(scope: dict[str, Any], receive: Any, send: Any) -> None:
    await receive()
    watcher = Watcher(asyncio.get_running_loop())
    watcher.start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await asyncio.to_thread(watcher.stop)
    await send({"type": "lifespan.shutdown.complete"})


application = ObservedRouter({"http": _http, "websocket": URLRouter(consumers.urlpatterns), "lifespan": _lifespan})
