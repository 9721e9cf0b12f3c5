"""One agent pays three people through subagents of another. A pause never falls between a debit and its credit."""

import asyncio
import os

from agentpause_client import Agent, AsyncRun, ProhibitedInterruption

payroll = Agent()
teller = Agent(token=os.environ["TELLER_TOKEN"])


@teller.credential("bank")
async def bank_accepts_us() -> bool:
    return bool(os.environ.get("BANK_KEY"))


@teller.tool(key="debit")
async def debit(account: str, amount: int) -> int:
    print(f"debit {account} {amount}", flush=True)
    return amount


@teller.tool(key="credit")
async def credit(account: str, amount: int) -> None:
    print(f"credit {account} {amount}", flush=True)


@teller.task(
    key="pay:{to}",
    intent="Pay {to} ${amount}",
    credentials=["bank"],
    pause_points=[debit],
    prohibited_interruptions=[ProhibitedInterruption("transfer", [debit, credit], reason="Money in flight")],
)
async def transfer(run: AsyncRun, to: str, amount: int) -> int:
    debited = await debit("payroll", amount)
    await credit(to, debited)
    return debited


@payroll.task(key="payroll:{month}", intent="Pay the wages for {month}")
async def pay_wages(run: AsyncRun, month: str, wages: dict[str, int]) -> int:
    return sum(await run.gather(*(transfer(name, amount) for name, amount in wages.items())))


if __name__ == "__main__":
    total = asyncio.run(pay_wages.start("2027-01", {"baker": 900, "manager": 2500, "driver": 700}, wait=True))
    print(f"Paid ${total}")
