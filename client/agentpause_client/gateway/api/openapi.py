"""Routes from an OpenAPI 3 file. Of its schemas only the types are kept, which is what policy depends on."""

import logging
import re
from functools import reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from agentpause_client.errors import UsageError
from agentpause_client.gateway import files
from agentpause_client.values import Json

logger = logging.getLogger("agentpause_client")
_METHODS = ("get", "head", "options", "post", "put", "patch", "delete")
_ENCODINGS = {"application/json": "json", "application/x-www-form-urlencoded": "form"}
_DEPTH = 8  # a schema may refer to itself


class _Unmappable(Exception):
    pass


def routes(file: Path) -> dict[str, Json]:
    """By `operationId`. An operation that cannot be a tool is left unmapped, so that as a write it asks."""
    document = files.read(file)
    if not (str(document.get("openapi")).startswith("3.") and isinstance(document.get("paths"), dict)):
        raise UsageError(f"{file} is not an OpenAPI 3 file with `paths`.")
    reader, found, left = _Reader(document), {}, []
    try:
        for path, item in document["paths"].items():
            item = reader.followed(item) if path.startswith("/") else {}
            for method in filter(item.__contains__, _METHODS):
                tool = re.sub(r"[^\w./-]+", "_", item[method].get("operationId") or f"{method}{path}")[:150]
                if tool in found:
                    raise UsageError(f"{file}: Two operations are named {tool}.")
                try:
                    found[tool] = reader.route(method, path, item[method], item.get("parameters", []))
                except _Unmappable:
                    left.append(tool)
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UsageError(f"{file}: {path} is not valid OpenAPI, or has a $ref to nothing: {error}.") from None
    if left:
        logger.warning("%s: These stay unmapped, since their arguments do not make one object: %s", file, left)
    return found


class _Reader:
    def __init__(self, document: Json) -> None:
        self._document = document

    def followed(self, node: Any) -> Any:
        if not (isinstance(node, dict) and "$ref" in node):
            return node
        start, *names = node["$ref"].split("/")
        if start != "#":
            raise LookupError(f"{node['$ref']} is in another file")
        names = [unquote(name).replace("~1", "/").replace("~0", "~") for name in names]
        return self.followed(
            reduce(lambda at, name: at[int(name) if isinstance(at, list) else name], names, self._document)
        )

    def route(self, method: str, path: str, operation: Json, shared: list[Json]) -> Json:
        route: Json = {"query": []}
        args: Json = {}
        content = self.followed(operation.get("requestBody", {})).get("content", {})
        if content and method not in ("get", "head", "options"):
            label = next((label for label in content if label.partition(";")[0] in _ENCODINGS), "")
            body = self._types(content[label].get("schema")) if label else {}
            members = [form["properties"] for form in (body, *body.get("anyOf", ())) if "properties" in form]
            if not members:
                raise _Unmappable
            route["body"] = _ENCODINGS[label.partition(";")[0]]
            for name in {name: None for form in members for name in form}:
                forms = [form[name] for form in members if name in form]
                args[name] = forms[0] if len(forms) == 1 else {"anyOf": forms}
            if "deepObject" in str(content[label].get("encoding")):
                route["lists"] = "indexed"
        given = map(self.followed, [*shared, *operation.get("parameters", [])])
        for (place, name), parameter in {(one["in"], one["name"]): one for one in given}.items():
            schema = self._types(parameter.get("schema"))
            if place == "path":
                in_path = f"path_{name}" if name in args else name
                path, args[in_path] = path.replace(f"{{{name}}}", f"{{{in_path}}}"), schema
            elif place == "query":
                if name.endswith("[]"):
                    name, route["lists"] = name.removesuffix("[]"), "brackets"
                elif parameter.get("style") == "deepObject":
                    route["lists"] = "indexed"
                elif not parameter.get("explode", parameter.get("style", "form") == "form") and "items" in schema:
                    schema = {"type": "string"}  # its members are joined in one value, which is passed on whole
                if name in args or "[" in name:
                    raise _Unmappable
                args[name] = schema
                route["query"].append(name)
        if re.search(r"[\s?#%]", path):
            raise _Unmappable
        return {"route": f"{method.upper()} {path}", "args": args, **route}

    def _types(self, schema: Any, depth: int = _DEPTH) -> Json:
        if not (depth and isinstance(schema := self.followed(schema), dict)):
            return {}
        kept: Json = {}
        for part in (self._types(one, depth - 1) for one in schema.get("allOf", ())):
            kept |= part | _joined(kept, part.get("properties"))
        if kinds := schema.get("type"):
            kinds = [kinds] if isinstance(kinds, str) else kinds
            kept["type"] = [*dict.fromkeys([*kinds, "null"])] if schema.get("nullable") else kinds
        if choices := [*schema.get("anyOf", ()), *schema.get("oneOf", ())]:
            kept["anyOf"] = [self._types(one, depth - 1) for one in choices]
            kept["anyOf"] += [{"type": "null"}] if schema.get("nullable") else []
        for name in filter(schema.get, ("items", "additionalProperties")):
            kept[name] = self._types(schema[name], depth - 1)
        if "properties" in schema:
            kept |= _joined(kept, {str(n): self._types(one, depth - 1) for n, one in schema["properties"].items()})
        return kept


def _joined(schema: Json, properties: Json | None) -> Json:
    return {} if properties is None else {"properties": schema.get("properties", {}) | properties}
