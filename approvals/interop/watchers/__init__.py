"""Reading runs from outside, so that sleep can be told from a crash: MCP tasks, and presence."""
