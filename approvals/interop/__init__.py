"""The portal in other programs' protocols: Claude Code's hooks, MCP and presence."""
