"""An agent for tests to kill: `crash_agent.py sync|async start|work`.

Each effect is a line of ledger.txt. A tool then stays in flight for as long as a file `stall-TOOL` exists.
"""

import asyncio
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from agentpause_client import Agent, Hold, ProhibitedInterruption, current_step

mode, command = sys.argv[1:]
agent = Agent()
STEPS = [("debit", 1), ("credit", 1), ("debit", 2), ("credit", 2)]


def effect(n):
    name = current_step().key.split()[0]
    with Path("ledger.txt").open("a") as ledger:
        print(name, n, os.getpid(), current_step().idempotency_key, file=ledger)
    while Path(f"stall-{name}").exists():
        time.sleep(0.02)


async def async_effect(n):
    await asyncio.to_thread(effect, n)


def transfers(run):
    run.ask("Go?")
    for name, n in STEPS:
        tools[name](n)


async def async_transfers(run):
    await run.ask("Go?")
    for name, n in STEPS:
        await tools[name](n)


options = {"retry_safe": bool(os.environ.get("RETRY_SAFE")), "lease_seconds": int(os.environ.get("LEASE", 60))}
tools = {
    name: agent.tool(name=name, key=f"{name} {{n}}", **options)(effect if mode == "sync" else async_effect)
    for name in ("debit", "credit")
}
whole = [ProhibitedInterruption("transfer", list(tools), "Money in flight")] if os.environ.get("WHOLE") else []
task = agent.task(name="transfers", key="run", heartbeat_seconds=1, prohibited_interruptions=whole)(
    transfers if mode == "sync" else async_transfers
)

with suppress(Hold):
    if mode == "sync":
        task() if command == "start" else agent.work(concurrency=1)
    else:
        asyncio.run(task() if command == "start" else agent.awork(concurrency=1))
