"""Runs the sample agents until standard input closes."""

import json
import os
import sys
import threading
from collections.abc import Callable
from functools import partial

from agentpause.demo import billing, coding, payouts, refunds, restock, scenes, shipping, vouchers
from agentpause.demo.rest import Agent, Refused, Task, connect


def until_refused(agent: Agent, job: Callable[[Agent], None]) -> None:
    try:
        job(agent)
    except Refused as refusal:  # its token was revoked, say
        agent.say(f"Has stopped, because the portal refused it: {refusal}")


def main() -> None:
    agents = connect(**json.loads(os.environ["AGENTPAUSE_DEMO"]))
    workers: list[tuple[str, dict[str, Task]]] = [
        ("refund-bot", {"support": refunds.support}),
        ("shipping-bot", {"ship": shipping.ship}),
        ("billing-bot", {"collect": billing.collect, "write_off": billing.write_off}),
        ("restock-bot", {"restock": restock.restock}),
        ("coding-agent", {"fix": coding.fix}),
        ("voucher-bot", {"make_up": vouchers.make_up}),
        ("payout-bot", {"payout": partial(payouts.payout, subagent=agents["transfer-bot"])}),
    ]
    for _ in payouts.REGIONS:
        workers.append(("transfer-bot", {"pay_region": payouts.pay_region}))
    jobs: list[tuple[str, Callable[[Agent], None]]] = [(scene.agent, scene.play) for scene in scenes.ALL]
    jobs += [(name, partial(Agent.work, tasks=tasks)) for name, tasks in workers]
    for name, job in jobs:
        threading.Thread(target=until_refused, args=[agents[name], job], daemon=True).start()
    sys.stdin.read()
    os._exit(0)  # the threads may be in the middle of a long-poll


main()
