"""The agent under test."""

from agentpause_client import Agent, Denied, Run

agent = Agent()
payments: list[int] = []


@agent.tool(key="{order}:refund", once="agent")
def refund(order: str, amount: int) -> int:
    payments.append(amount)
    return amount


@agent.task(key="ticket:{order}")
def support(run: Run, order: str, amount: int) -> str:
    try:
        return f"Refunded ${refund(order, amount)}"
    except Denied as denied:
        return f"No refund: {denied.reason}"
