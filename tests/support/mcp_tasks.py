"""The published schema of MCP's tasks extension."""

import json

import jsonschema_rs
import pytest

from tests.support.portal import ROOT

TASKS = "io.modelcontextprotocol/tasks"
SCHEMA = ROOT.parent / "shared" / "vectors" / "mcp-tasks.schema.json"


def require_valid(replies):
    """`replies` are pairs of a definition's name and a result."""
    if not SCHEMA.exists():
        pytest.skip(f"The schema of modelcontextprotocol/ext-tasks is not at {SCHEMA}.")
    definitions = json.loads(SCHEMA.read_text())["$defs"]
    for name, reply in replies:
        validator = jsonschema_rs.validator_for({"$ref": f"#/$defs/{name}", "$defs": definitions}, offline=True)
        validator.validate(reply)
        assert not validator.is_valid({})


def request(method, params, *, tasks=True, version="2026-07-28"):
    """The body and the headers of a request in the current revision."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {"extensions": {TASKS: {}}} if tasks else {},
    }
    headers = {"MCP-Protocol-Version": version, "Mcp-Method": method, "Accept": "application/json, text/event-stream"}
    if name := params.get("name") or params.get("taskId"):
        headers["Mcp-Name"] = name
    return {"jsonrpc": "2.0", "id": 7, "method": method, "params": {**params, "_meta": meta}}, headers
