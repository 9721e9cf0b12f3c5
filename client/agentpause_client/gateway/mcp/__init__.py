"""The gateway in front of an MCP server."""
