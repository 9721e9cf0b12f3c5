"""The portal as an MCP server. It keeps no sessions, and answers every request with one JSON body."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from django.conf import settings
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.access import Caller
from approvals.api.base import Endpoint
from approvals.domain.refusals import Forbidden
from approvals.interop.watchers import jsonrpc, summary, tasks
from approvals.interop.watchers.jsonrpc import Message, RpcError
from approvals.interop.watchers.tasks import Json

_SERVER = {"name": "agentpause", "version": version("agentpause-server")}
_CACHING = {"ttlMs": 3_600_000, "cacheScope": "private"}


def _discover(caller: Caller, message: Message) -> Json:
    extensions = {tasks.EXTENSION: {}, summary.EXTENSION: {"version": summary.VERSION}}
    return {"supportedVersions": [jsonrpc.CURRENT], "capabilities": {"tools": {}, "extensions": extensions}, **_CACHING}


def _initialize(caller: Caller, message: Message) -> Json:
    wanted = message.params.get("protocolVersion")
    agreed = wanted if wanted in jsonrpc.EARLIER else jsonrpc.EARLIER[0]
    return {"protocolVersion": agreed, "capabilities": {"tools": {}}, "serverInfo": _SERVER}


_CURRENT: dict[str, Callable[[Caller, Message], Json]] = {
    "server/discover": _discover,
    "tools/list": lambda caller, message: {"tools": [tasks.TOOL], **_CACHING},
    "tools/call": tasks.call_tool,
    "tasks/get": tasks.get,
    "tasks/update": tasks.update,
    "tasks/cancel": tasks.cancel,
}
_EARLIER: dict[str, Callable[[Caller, Message], Json]] = {
    "initialize": _initialize,
    "ping": lambda caller, message: {},
    "tools/list": lambda caller, message: {"tools": [tasks.TOOL]},
    "tools/call": tasks.call_tool,
}


class Mcp(Endpoint):
    schema = None  # `server/discover` describes it

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        host = request.get_host()
        own = (f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS)
        origin = request.headers.get("Origin")
        if origin is not None and origin not in filter(None, own):
            raise Forbidden("Pages from another origin may not call this.")
        super().initial(request, *args, **kwargs)

    def post(self, request: Request) -> Response:
        body = None
        try:
            body = _parsed(request)
            message = jsonrpc.read(body, request.headers)
            if message is None:
                return Response(status=202)
            return Response({"jsonrpc": "2.0", "id": jsonrpc.id_of(body), "result": self._answer(message)})
        except RpcError as refusal:
            return Response({"jsonrpc": "2.0", "id": jsonrpc.id_of(body), "error": refusal.error}, refusal.status)

    def _answer(self, message: Message) -> Json:
        method = (_CURRENT if message.is_current else _EARLIER).get(message.method)
        if method is None:
            # To an earlier client, 404 would mean that its session had ended.
            raise RpcError(jsonrpc.METHOD_NOT_FOUND, "Method not found", status=404 if message.is_current else 200)
        result = method(self.caller, message)
        if not message.is_current:
            return result
        meta = {**result.get("_meta", {}), "io.modelcontextprotocol/serverInfo": _SERVER}
        return {"resultType": "complete", **result, "_meta": meta}


def _parsed(request: Request) -> Any:
    try:
        if request.stream is None:
            raise ParseError("The body is empty.")
        return request.data
    except ParseError as error:
        raise RpcError(jsonrpc.PARSE_ERROR, str(error.detail)) from None
