"""An MCP server that knows nothing of agentpause. Its ledger is a file of the refunds that really happened."""

import json
import os
from pathlib import Path

from mcp.server import MCPServer

server = MCPServer("shop")
LEDGER = Path(os.environ.get("LEDGER", "ledger.jsonl"))


@server.tool()
def refund(order: str, amount: int) -> str:
    """Refund part or all of an order, in dollars."""
    with LEDGER.open("a") as file:
        print(json.dumps({"order": order, "amount": amount}), file=file)
    return f"Refunded ${amount} for {order}"


if __name__ == "__main__":
    server.run()
