"""The command `agentpause-gateway`, which governs MCP servers and HTTP APIs. Nothing here is meant to be imported."""
