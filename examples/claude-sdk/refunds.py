"""python refunds.py start PROMPT, or python refunds.py resume SESSION_ID"""

import asyncio
import sys
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, create_sdk_mcp_server, query, tool

from agentpause_client import current_step
from agentpause_client.adapters.claude import AgentPause, no_prompt


@tool("refund", "Refund an order", {"order": str, "amount": int})
async def refund(args: dict[str, Any]) -> dict[str, Any]:
    with Path("ledger.txt").open("a") as ledger:
        print(args["order"], args["amount"], current_step().idempotency_key, file=ledger)
    return {"content": [{"type": "text", "text": f"Refunded ${args['amount']}"}]}


async def main(command: str, text: str) -> None:
    pause = AgentPause(tools={"mcp__shop__refund": {"name": "refund", "key": "{order}:refund", "once": "agent"}})
    options = ClaudeAgentOptions(
        hooks=pause.hooks,
        mcp_servers={"shop": create_sdk_mcp_server("shop", tools=pause.wrap_tools("shop", refund))},
        tools=[],
        allowed_tools=["mcp__shop__refund"],
        resume=text if command == "resume" else None,
    )
    async for message in query(prompt=no_prompt() if options.resume else text, options=options):
        if isinstance(message, ResultMessage):
            print(f"Held. Resume {message.session_id}" if message.deferred_tool_use else message.result)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
