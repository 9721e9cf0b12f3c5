"""refund-bot: a refund that a $100 threshold holds for a person."""

from agentpause.demo.ledger import Ledger
from agentpause.demo.rest import Json, Run

_CRACKED = "The customer's photo shows a cracked screen, and the order is within 30 days."


def ticket(number: int, amount: int = 180, trouble: str = "arrived broken", claim: str = _CRACKED) -> Json:
    return {
        "key": f"ORD-{number}",
        "intent": f"Refund ORD-{number}, which {trouble}",
        "task": "support",
        "input": {"amount": amount, "claim": claim},
        "plan": ["Look up the order", "Refund it", "Email the customer"],
    }


def support(run: Run) -> str:
    order, given = run.state["key"], run.state["input"]
    run.act("lookup", "lookup_order", {"order": order})
    run.post("checkpoint", key="looked up", next="Refund the order, then email the customer")
    args = {"order": order, "amount": given["amount"]}
    refund = run.act(f"{order}:refund", "refund", args, undo="reverse_refund", once="agent", reason=given["claim"])
    email = {"order": order, "template": "refund_sent" if refund["verdict"] == "done" else "refund_declined"}
    if refund["instruction"]:
        email["note"] = refund["instruction"]
    run.act("email", "email.send", email)
    return f"The ledger shows {refunded(run.agent.ledger, order)}."


def refunded(ledger: Ledger, order: str) -> str:
    return f"{ledger.dollars('refund', order=order)} refunded"
