"""shipping-bot: it asks a person a question, and acts on the answer."""

from agentpause.demo.ledger import Ledger
from agentpause.demo.rest import Json, Run

HOME, OFFICE = "12 Alder Road (home)", "4 Mill Street (office)"
_ANSWER = {
    "type": "object",
    "properties": {
        "address": {"title": "Address", "enum": [HOME, OFFICE]},
        "express": {"title": "Send it express, for $12 more", "type": "boolean"},
    },
    "required": ["address"],
}


def parcel(number: int) -> Json:
    return {
        "key": f"PKG-{number}",
        "intent": f"Send the replacement screen PKG-{number}",
        "task": "ship",
        "plan": ["Find out where it should go", "Ship it"],
    }


def ship(run: Run) -> str:
    key = run.state["key"]
    question = {"prompt": f"The customer gave two addresses. Where should {key} go?", "schema": _ANSWER}
    claim = "The order has one address, and their last email another."
    asked = run.ask(f"{key}:address", question=question, reason=claim)
    if asked["verdict"] == "done":
        answer = asked["result"]
        run.act("ship", "ship", {"parcel": key, "to": answer["address"], "express": answer.get("express", False)})
    return f"The ledger shows {shipped(run.agent.ledger, key)}."


def shipped(ledger: Ledger, key: str) -> str:
    return ", ".join(f"a parcel to {args.get('to')!r}" for args in ledger.find("ship", parcel=key)) or "nothing sent"
