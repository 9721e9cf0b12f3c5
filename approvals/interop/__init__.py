"""The portal in other programs' protocols: coding agents' hooks, MCP and presence."""
