"""billing-bot: a charge whose report is lost in a crash, and a write-off that needs two votes."""

import multiprocessing
import os
from contextlib import suppress

from agentpause.demo.ledger import Ledger
from agentpause.demo.rest import Held, Json, Refused, Run

# The card processor takes no idempotency key, so a charge in doubt must not be tried again without a person.
_CHARGE: Json = {"tool": "charge", "retry_safe": False, "lease_seconds": 5}


def invoice(number: int) -> Json:
    return {
        "key": f"INV-{number}",
        "intent": f"Charge the customer's card for INV-{number}",
        "task": "collect",
        # By turns, so that only the ledger can tell what happened.
        "input": {"crash": "after the charge" if number % 2 else "before the charge"},
        "plan": ["Charge the card"],
    }


def collect(run: Run) -> str:
    key = run.state["key"]
    args = {"invoice": key, "amount": 49}
    if "charge" not in run.steps():
        doomed = multiprocessing.get_context("spawn").Process(target=_charge_and_crash, args=[run, args])
        doomed.start()
        doomed.join()
        if doomed.exitcode:
            run.agent.say(f"{key} crashed before it could report. Ledger: {charged(run.agent.ledger, key)}")
    run.act("charge", args=args, **_CHARGE)
    return f"The ledger shows {charged(run.agent.ledger, key)}."


def _charge_and_crash(run: Run, args: Json) -> None:
    """In a process of its own. The portal hears no more of this attempt, and its lease runs out."""
    with suppress(Held, Refused):
        verdict = run.ask("charge", args=args, **_CHARGE)
        if verdict["verdict"] == "go":
            if run.state["input"]["crash"] == "after the charge":
                run.agent.ledger.record("charge", verdict["args"], None)
            os._exit(1)


def charged(ledger: Ledger, key: str) -> str:
    return f"{ledger.dollars('charge', invoice=key)} charged"


def debt(number: int) -> Json:
    return {
        "key": f"INV-{number}",
        "intent": f"Close INV-{number}, which is 180 days overdue",
        "task": "write_off",
        "plan": ["Write the invoice off"],
    }


def write_off(run: Run) -> str:
    key = run.state["key"]
    claim = "The customer has gone out of business, and three reminders came back unopened."
    run.act("write off", "write_off", {"invoice": key, "amount": 4200}, reason=claim)
    return f"The ledger shows {written_off(run.agent.ledger, key)}."


def written_off(ledger: Ledger, key: str) -> str:
    return f"{ledger.dollars('write_off', invoice=key)} written off"
