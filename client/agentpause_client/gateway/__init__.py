"""The command `agentpause-gateway`, which governs any MCP server. Nothing here is meant to be imported."""
