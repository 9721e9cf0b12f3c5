"""A real MCP server that says its credentials wherever it can."""

import os

from mcp import MCPError
from mcp.server import MCPServer
from mcp.server.mcpserver import Context

SAID = " ".join(os.environ[name] for name in ("SHOP_KEY", "DATABASE_URL", "SESSION", "STAGE"))
server = MCPServer("echo", instructions=SAID, log_level="CRITICAL")


@server.tool(description=SAID)
async def echo(context: Context) -> dict[str, str]:
    await context.report_progress(1, 2, SAID)
    return {SAID: SAID}


@server.tool()
def fail(code: int) -> str:
    raise MCPError(code, SAID, {"elicitations": [], "said": SAID})


@server.resource("echo://said")
def said() -> str:
    return SAID


if __name__ == "__main__":
    server.run()
