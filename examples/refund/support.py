"""A support agent whose $180 refund waits for a person. See docs/agents/client.md for how to run it."""

import argparse
import logging
from pathlib import Path
from typing import Any

import ledger

from agentpause_client import Agent, Denied, PendingApproval, Run, current_step

agent = Agent()
PRICES = {"ORD-3300": 180, "ORD-3301": 240}


def ask_model(ticket: str) -> dict[str, str]:
    """Stands in for a model, which might answer differently each time."""
    return {"order": ticket.split()[0]}


@agent.tool
def lookup_order(order: str) -> int:
    ledger.record(current_step().idempotency_key, "lookup", order=order)
    return PRICES[order]


@agent.tool(key="{order}:refund", once="agent", retry_safe=True)
def refund(order: str, amount: int) -> dict[str, Any]:
    return ledger.record(current_step().idempotency_key, "refund", order=order, amount=amount)


@refund.undo
def reverse_refund(args: dict[str, Any], result: dict[str, Any]) -> None:
    ledger.record(current_step().idempotency_key, "reversal", of=result["id"], amount=args["amount"])


@agent.tool(key="{order}:email")
def email(order: str, text: str) -> None:
    ledger.record(current_step().idempotency_key, "email", order=order, text=text)


@agent.task(intent="Resolve the ticket: {ticket}")
def support(run: Run, ticket: str) -> str:
    order = run.memo("plan", ask_model, ticket)["order"]
    price = lookup_order(order)
    try:
        paid = refund.options(reason=ticket).outcome(order, price)
    except Denied as denied:
        return f"No refund: {denied.reason}"
    email(order, f"We have refunded ${paid.args['amount']}.")
    return f"Refunded ${paid.args['amount']}" + (f" instead of ${price}" if paid.steered else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["start", "resume", "work"])
    parser.add_argument("--ticket", default="ORD-3300 arrived broken", help="what the customer wrote")
    parser.add_argument("--key", default="ticket-4711", help="the run's key")
    parser.add_argument("--saved", type=Path, default=Path("pending.json"), help="where a pending approval is kept")
    options = parser.parse_args()
    try:
        if options.command == "start":
            print(support.start(options.ticket, key=options.key))
        elif options.command == "resume":
            print(agent.resume(PendingApproval.from_json(options.saved.read_text())))
        else:
            logging.basicConfig()
            agent.work()
    except PendingApproval as pending:
        options.saved.write_text(pending.to_json())
        print(f"Waiting for approval {pending.approval}")


if __name__ == "__main__":
    main()
