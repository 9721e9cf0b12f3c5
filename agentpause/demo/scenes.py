"""Keeps one run of each kind open, and tells the terminal what the ledger shows whenever that run stops."""

import itertools
import time
from collections.abc import Callable
from typing import NamedTuple

from agentpause.demo import billing, coding, payouts, refunds, restock, shipping, vouchers
from agentpause.demo.ledger import Ledger
from agentpause.demo.rest import Agent, Json, Refused

_WORTH_TELLING = ("waiting", "dormant", "pausing", "paused", "completed", "failed", "aborted")
# A standing grant or a looser policy lets a scene end with nobody's help, and it must not race on for hours.
_QUICK_ROUNDS, _QUICK_SECONDS, _SLOW_SECONDS = 30, 4, 120


class Scene(NamedTuple):
    agent: str
    first: int
    opening: Callable[[int], Json]
    in_ledger: Callable[[Ledger, str], str]

    def play(self, agent: Agent) -> None:
        for played in itertools.count():
            try:
                self._follow(agent, agent.submit(self.opening(self.first + played)))
            except Refused as refusal:
                if refusal.status not in (404, 409):  # the run was erased
                    raise
            time.sleep(_QUICK_SECONDS if played < _QUICK_ROUNDS else _SLOW_SECONDS)

    def _follow(self, agent: Agent, run: Json) -> None:
        while run["ended_at"] is None:
            before, run = run, agent.call(f"/runs/{run['id']}?after={run['seq']}&wait=60")
            if run["status"] != before["status"] and run["status"] in _WORTH_TELLING:
                agent.say(f"{run['key']} is {run['status']}. Ledger: {self.in_ledger(agent.ledger, run['key'])}")


ALL = [
    Scene("refund-bot", 3300, refunds.ticket, refunds.refunded),
    Scene("shipping-bot", 510, shipping.parcel, shipping.shipped),
    Scene("billing-bot", 7001, billing.invoice, billing.charged),
    Scene("billing-bot", 2040, billing.debt, billing.written_off),
    Scene("restock-bot", 81, restock.purchase, restock.chased),
    Scene("payout-bot", 1, payouts.week, payouts.moved),
    Scene("coding-agent", 412, coding.bug, coding.pushed),
    Scene("voucher-bot", 57, vouchers.outage, vouchers.sent),
]
