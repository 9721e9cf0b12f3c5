"""Runs the sample agents until standard input closes."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.error import HTTPError

from agentpause.demo import payouts, refunds, restock
from agentpause.demo.ledger import Ledger
from agentpause.demo.rest import Agent


def keep_trying(job: Callable[[], None]) -> None:
    """While the portal does not answer, nothing runs."""
    while True:
        try:
            job()
        except HTTPError as refusal:
            print(f"The portal refused a sample agent: {refusal.read().decode()}", file=sys.stderr)
        except OSError:
            pass
        time.sleep(2)


def main() -> None:
    settings = json.loads(os.environ["AGENTPAUSE_DEMO"])
    ledger = Ledger(Path(settings["ledger"]))
    agents = {name: Agent(name, settings["url"], token, ledger) for name, token in settings["tokens"].items()}
    refund_bot, payout_bot, transfer_bot = agents["refund-bot"], agents["payout-bot"], agents["transfer-bot"]
    jobs = [
        partial(refunds.take_tickets, refund_bot),
        partial(refund_bot.work, refunds.support),
        partial(restock.place_orders, agents["restock-bot"]),
        partial(agents["restock-bot"].work, restock.restock),
        partial(payouts.schedule_payouts, payout_bot),
        partial(payout_bot.work, partial(payouts.payout, subagent=transfer_bot)),
        *(partial(transfer_bot.work, payouts.pay_region) for _ in payouts.REGIONS),
    ]
    for job in jobs:
        threading.Thread(target=keep_trying, args=[job], daemon=True).start()
    sys.stdin.read()
    os._exit(0)  # the threads may be in the middle of a long-poll


main()
