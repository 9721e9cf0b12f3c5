"""From a call of a tool to its outcome."""
