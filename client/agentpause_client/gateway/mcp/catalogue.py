"""What an upstream offers: its tools, and the two kinds of read that the gateway governs as if they were tools."""

import logging
from collections.abc import Iterator
from typing import Any

from mcp import types
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from agentpause_client.values import Json

logger = logging.getLogger("agentpause_client")
READ_RESOURCE, GET_PROMPT = "resources/read", "prompts/get"


def _read(name: str, required: str, others: Json) -> types.Tool:
    properties = {required: {"type": "string"}, **others}
    schema = {"type": "object", "properties": properties, "required": [required], "additionalProperties": False}
    return types.Tool(name=name, input_schema=schema, annotations=types.ToolAnnotations(read_only_hint=True))


READS = {
    READ_RESOURCE: _read(READ_RESOURCE, "uri", {}),
    GET_PROMPT: _read(GET_PROMPT, "name", {"arguments": {"additionalProperties": {"type": "string"}}}),
}
_PAGE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
_complained_of: set[str] = set()


def only_reads(tool: types.Tool) -> bool:
    return bool(tool.annotations and tool.annotations.read_only_hint)


def fitting(tools: list[Any], version: str) -> list[Json]:
    """Each as far as this revision of MCP can carry it. The SDK would refuse the whole list for one that it cannot."""
    if _fit(tools, version):
        return tools
    found = []
    for tool in filter(lambda tool: isinstance(tool, dict), tools):
        if mended := next((form for form in _forms(tool) if _fit([form], version)), None):
            found.append(mended)
        elif (name := str(tool.get("name"))[:200]) not in _complained_of:
            _complained_of.add(name)
            logger.warning("The tool %r is left out, since its definition is not valid MCP.", name)
    return found


def _forms(tool: Json) -> Iterator[Json]:
    """A tool's arguments are an object whatever its schema says, and the rest of its definition only describes it."""
    yield tool
    schema = tool.get("inputSchema")
    typed = {**tool, "inputSchema": {"type": "object", **schema} if isinstance(schema, dict) else schema}
    yield typed
    yield {name: value for name, value in typed.items() if name != "outputSchema"}


def _fit(tools: list[Any], version: str) -> bool:
    try:
        validate_server_result("tools/list", version, {**_PAGE, "tools": tools})
        types.ListToolsResult.model_validate({"tools": tools}, by_name=False)
    except ValidationError:
        return False
    return True
