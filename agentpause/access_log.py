"""A line for each request. It names the route and not the path or query, which may hold a link's secret or a code."""

import logging
import re
from http import HTTPMethod
from typing import Any

from django.urls import Resolver404, resolve

logger = logging.getLogger("agentpause.access")

_RUN_ID = re.compile(r"/runs/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b")
_OUTSIDE_DJANGO = ("/static/", "/livez", "/ws/runs/", "/ws/changes")
_REGEX_SYNTAX = re.compile(r"\^|/\?|\$|\(\?P<.*")


def write(scope: dict[str, Any], kind: str, status: int, seconds: float, sender: str) -> None:
    method, run = scope.get("method", "GET"), _RUN_ID.search(scope["path"])
    facts = {
        "method": method if method in HTTPMethod.__members__ else "OTHER",
        "route": _route(scope["path"]),
        "status": status,
        "duration_ms": round(seconds * 1000, 1),
        "kind": kind,
        "client": sender,
        "run": run and run[1],
    }
    level = logging.DEBUG if kind == "probe" and status == 200 else logging.INFO
    logger.log(level, "%(client)s %(method)s %(route)s %(status)d %(duration_ms).1f ms", facts, extra={"access": facts})


def _route(path: str) -> str:
    if prefix := next(filter(path.startswith, _OUTSIDE_DJANGO), None):
        return prefix
    try:
        return "/" + re.sub(r"<\w+:", "<", _REGEX_SYNTAX.sub("", resolve(path).route))
    except Resolver404:
        return "unknown"
