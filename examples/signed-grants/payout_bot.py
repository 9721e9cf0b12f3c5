"""Asks the payments service for a refund: `payout_bot.py URL AMOUNT`. It holds no credential for that service."""

import sys
from typing import Any

import httpx2

from agentpause_client import Agent, current_step

agent = Agent()


@agent.tool
def refund(order: str, amount: int) -> Any:
    step = current_step()
    reply = httpx2.post(f"{sys.argv[1]}/refunds", json=step.args, headers={"AgentPause-Grant": step.grant or ""})
    return reply.raise_for_status().json()


if __name__ == "__main__":
    with agent.run(f"refund-{sys.argv[2]}", intent="Refund ORD-3300", wait=True):
        print(refund("ORD-3300", int(sys.argv[2])))
