"""Reading an MCP message from an HTTP request, in revision 2026-07-28 or an earlier one."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

CURRENT = "2026-07-28"
EARLIER = ("2025-11-25", "2025-06-18", "2025-03-26")

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

_VERSION = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
_NAMED_BY = {"tools/call": "name", "tasks/get": "taskId", "tasks/update": "taskId", "tasks/cancel": "taskId"}


class RpcError(Exception):
    """`status` is HTTP's. An error of a method, rather than of the message, travels with 200."""

    def __init__(self, code: int, message: str, data: Any = None, *, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
        self.error = {"code": code, "message": message, **({} if data is None else {"data": data})}


@dataclass(frozen=True)
class Message:
    method: str
    params: dict[str, Any]
    is_current: bool
    extensions: Mapping[str, Any]


def id_of(body: Any) -> str | int | None:
    found = body.get("id") if isinstance(body, dict) else None
    return found if type(found) in (str, int) else None


def read(body: Any, headers: Mapping[str, str]) -> Message | None:
    """None for a notification, which needs no answer."""
    if not isinstance(body, dict) or body.get("jsonrpc") != "2.0" or not isinstance(body.get("method"), str):
        raise RpcError(INVALID_REQUEST, "The body must be one JSON-RPC 2.0 request or notification.")
    if "id" not in body:
        return None
    if id_of(body) is None:
        raise RpcError(INVALID_REQUEST, "An id is a string or an integer.")
    method, params = body["method"], body.get("params", {})
    meta = params.get("_meta", {}) if isinstance(params, dict) else None
    if not isinstance(meta, dict):
        raise RpcError(INVALID_PARAMS, "params and params._meta must be objects.")
    version = headers.get("MCP-Protocol-Version")
    if _VERSION not in meta and (version is None or version in EARLIER or method == "initialize"):
        _require_agreement(method, params, headers, may_omit=True)
        return Message(method, params, False, {})
    if _VERSION not in meta and version != CURRENT:
        raise _unsupported(version)
    if not isinstance(meta.get(_VERSION), str) or not isinstance(meta.get(_CAPABILITIES), dict):
        raise RpcError(INVALID_PARAMS, f"params._meta must hold {_VERSION} and {_CAPABILITIES}.")
    if version != meta[_VERSION]:
        raise RpcError(HEADER_MISMATCH, "The MCP-Protocol-Version header must agree with the body.")
    _require_agreement(method, params, headers, may_omit=False)
    if version != CURRENT:
        raise _unsupported(version)
    extensions = meta[_CAPABILITIES].get("extensions")
    return Message(method, params, True, extensions if isinstance(extensions, dict) else {})


def _unsupported(version: str | None) -> RpcError:
    return RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", {"supported": [CURRENT], "requested": version})


def _require_agreement(method: str, params: dict[str, Any], headers: Mapping[str, str], *, may_omit: bool) -> None:
    name = params.get(_NAMED_BY[method]) if method in _NAMED_BY else None
    for header, expected in (("Mcp-Method", method), ("Mcp-Name", name)):
        if expected is None or (may_omit and header not in headers):
            continue
        if _decoded(headers.get(header)) != expected:
            raise RpcError(HEADER_MISMATCH, f"The {header} header must agree with the body.")


def _decoded(value: str | None) -> str | None:
    if value is None or not (value.startswith("=?base64?") and value.endswith("?=")):
        return value
    try:
        return base64.b64decode(value.removeprefix("=?base64?").removesuffix("?="), validate=True).decode()
    except ValueError:
        return None
