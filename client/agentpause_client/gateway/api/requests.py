"""From a caller's request to a tool with arguments, and from those to the request that is sent.

No byte of the first is passed on in the second, but for a few harmless headers. So the upstream gets what policy and
approvers saw, written in one way. Whatever could be read in two ways raises ValueError.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote, unquote, urlencode

from starlette.datastructures import Headers

from agentpause_client import strict_json
from agentpause_client.gateway.api import forms
from agentpause_client.gateway.api.mappings import PARAMETER, READS, WRITES, Encoding, Mapping, Route
from agentpause_client.gateway.validation import require_fit
from agentpause_client.values import Json, encode

_LABELS: dict[Encoding, str] = {"json": "application/json", "form": "application/x-www-form-urlencoded"}
_FORWARDED = (
    "accept",
    "accept-language",
    "user-agent",
    "if-match",
    "if-none-match",
    "if-modified-since",
    "if-unmodified-since",
)
_IGNORED = (
    *("host", "connection", "keep-alive", "content-type", "content-length", "transfer-encoding", "te", "expect"),
    *("accept-encoding", "accept-charset", "cache-control", "pragma", "priority", "range", "upgrade", "http2-settings"),
    *("authorization", "cookie", "origin", "referer", "sec-*", "date", "dnt", "via", "forwarded", "x-forwarded-*"),
    *("x-real-ip", "idempotency-key", "traceparent", "tracestate", "baggage", "sentry-trace", "x-request-id"),
    *("x-b3-*", "x-datadog-*", "x-amzn-trace-id", "x-stainless-*", "x-*-user-agent", "x-*-telemetry"),
)
_OVERRIDE = re.compile(r"(?i)\s*([_.$]|x[-_](http[-_])?|[_.$]http_?)method([-_]override)?(\[.*)?")
_TEXTS = {"additionalProperties": {"type": ["string", "array"], "items": {"type": "string"}}, "type": "object"}
_UNMAPPED = {
    "properties": {
        "method": {"enum": [*READS, *WRITES]},
        "path": {"type": "string"},
        **dict.fromkeys(["query", "form", "headers"], _TEXTS),
        "json": {},
    },
    "required": ["method", "path"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Asked:
    """`tool` is None for a request that no route names. Its `args` then describe all of it."""

    tool: str | None
    args: Json
    method: str
    only_reads: bool
    headers: dict[str, str]  # to pass on


@dataclass(frozen=True)
class Written:
    method: str
    target: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


def read(
    mapping: Mapping, method: str, raw_path: bytes, query: bytes, headers: Headers, body: bytes, own: Collection[str]
) -> Asked:
    """`own` are the headers that the gateway sets itself, in lower case."""
    if method not in READS + WRITES:
        raise ValueError(f"the method {method[:20]} is not relayed")
    if method in READS and body:
        raise ValueError(f"a {method} must have no body")
    if re.search(rb"(?i)%2f|[^!-~]", raw_path):
        raise ValueError("its path has an encoded slash, or a character that is not encoded")
    path = _checked(unquote(raw_path.decode(), errors="strict") or "/")
    passed, named = _headers(mapping, headers, own)
    in_query, encoding = forms.fields(query), _encoding(headers) if body else None
    in_form = forms.fields(body) if encoding == "form" else []
    document = strict_json.parse(body) if encoding == "json" else {}
    if found := mapping.find(method, path):
        tool, route = found[0], mapping.routes[found[0]]
        schema = mapping.schema_of(route)
        if not isinstance(document, dict):
            raise ValueError("its JSON must be an object")
        in_path = {name: forms.scalar(text, schema["properties"][name]) for name, text in found[1].items()}
        parts = in_path, forms.nested(in_query, schema), forms.nested(in_form, schema), document, named
        args = strict_json.unique([member for part in parts for member in part.items()])
        asked = Asked(tool, args, method, route.only_reads, passed)
    else:
        rest = {"query": forms.flat(in_query), "form": forms.flat(in_form), "headers": named}
        args = {"method": method, "path": path, **{name: part for name, part in rest.items() if part}}
        asked = Asked(None, args | ({"json": document} if encoding == "json" else {}), method, method in READS, passed)
    write(mapping, asked, asked.args)  # nobody should be asked about what cannot be sent
    return asked


def write(mapping: Mapping, asked: Asked, args: Json) -> Written:
    """`args` are as granted, so a person may have changed them. Raises Misfit too."""
    route = mapping.routes[asked.tool] if asked.tool else None
    require_fit(mapping.schema_of(route) if route else _UNMAPPED, args)
    path, query, headers, encoding, content = _by_route(mapping, route, args) if route else _as_described(args)
    method = route.method if route else args["method"]
    if (mapping.find(method, _checked(unquote(path))) or [None])[0] != asked.tool or method != asked.method:
        raise ValueError("with these arguments it would be a call of another tool")
    names = [name for name, _ in query] + [*(dict(content) if encoding == "form" or isinstance(content, dict) else ())]
    if override := next(filter(_OVERRIDE.fullmatch, names), None):
        raise ValueError(f"{override[:100]!r} might override its method")
    if not all(
        name in mapping.headers.args and re.fullmatch(r"[!-~]([ -~]*[!-~])?", headers[name]) for name in headers
    ):
        raise ValueError("a header must be one that the mapping names, in printable ASCII")
    target = path + (f"?{urlencode(query, quote_via=quote)}" if query else "")
    if encoding is None:
        return Written(method, target, headers)
    body = urlencode(content).encode() if encoding == "form" else encode(content)
    return Written(method, target, {**headers, "Content-Type": _LABELS[encoding]}, body)


_Parts = tuple[str, forms.Fields, dict[str, str], Encoding | None, Any]


def _by_route(mapping: Mapping, route: Route, args: Json) -> _Parts:
    """Each argument goes where the route says. Left where it came, the upstream might overlook it."""
    rest, lists = dict(args), route.lists or mapping.lists
    segments = {name: forms.text_of(rest.pop(name)) for name in set(route.parameters)}
    if any(not text or "/" in text for text in segments.values()):
        raise ValueError("a parameter of its path is empty, or has a slash")
    # Wholly encoded, since to some APIs /things/7:delete is another operation than /things/7.
    path = PARAMETER.sub(lambda found: quote(segments[found[1]], safe=""), route.path)
    headers = {name: forms.text_of(rest.pop(name)) for name in mapping.headers.args if name in rest}
    if route.method in READS or (route.method == "DELETE" and not route.body):
        return path, forms.written(rest, lists), headers, None, None
    query = forms.written({name: rest.pop(name) for name in route.query if name in rest}, lists)
    encoding = route.body or mapping.body
    return path, query, headers, encoding, forms.written(rest, lists) if encoding == "form" else rest


def _as_described(args: Json) -> _Parts:
    def fields(part: str) -> forms.Fields:
        given = args.get(part, {}).items()
        return [(name, one) for name, value in given for one in ([value] if isinstance(value, str) else value)]

    encoding: Encoding | None = "json" if "json" in args else "form" if "form" in args else None
    if encoding and (args["method"] in READS or {"json", "form"} <= args.keys()):
        raise ValueError("it has a body too many")
    return (
        quote(args["path"], safe="/:@,"),
        fields("query"),
        dict(fields("headers")),
        encoding,
        args.get("json", fields("form")),
    )


def _checked(path: str) -> str:
    if not path.startswith("/") or re.search(r"//|/[. ]+(/|$)|[\\;\x00-\x1f\x7f]|%[0-9A-Fa-f]{2}", path):
        raise ValueError("its path has a dot segment, an empty one, a backslash, a semicolon or a double encoding")
    return path


def _encoding(headers: Headers) -> Encoding:
    for encoding, known in _LABELS.items():
        if strict_json.is_labelled(headers.get("content-type", ""), known):
            return encoding
    raise ValueError(f"its body must be UTF-8, with the Content-Type {' or '.join(_LABELS.values())}")


def _headers(mapping: Mapping, headers: Headers, own: Collection[str]) -> tuple[dict[str, str], Json]:
    """Those to pass on, and those that are arguments. To drop one such as X-Tenant would change the call."""
    named = {name.lower(): name for name in mapping.headers.args}
    forwarded = {*_FORWARDED, *map(str.lower, mapping.headers.forward)}.difference(own)
    ignored = (*_IGNORED, *map(str.lower, mapping.headers.ignore))
    passed, args = {}, {}
    for name, value in headers.items():
        if len(headers.getlist(name)) > 1 and name in (*named, *forwarded, "content-type", "idempotency-key"):
            raise ValueError(f"the header {name} is given twice")
        if name in named:
            args[named[name]] = value
        elif name in forwarded:
            passed[name] = value.encode("ascii", "ignore").decode().strip()
        elif name not in own and not any(fnmatchcase(name, pattern) for pattern in ignored):
            raise ValueError(f"the mapping's `headers` do not say what the header {name[:100]} is for")
    return passed, args
