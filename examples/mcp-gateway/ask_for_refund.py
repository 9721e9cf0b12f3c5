"""Stands in for an agent: any MCP client will do. This one does not declare tasks."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import TextContent


async def main() -> None:
    gateway = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    async with Client(gateway) as client:
        result = await client.call_tool("refund", {"order": "ORD-3300", "amount": 180})
    print(*(block.text for block in result.content if isinstance(block, TextContent)), sep="\n")


if __name__ == "__main__":
    asyncio.run(main())
