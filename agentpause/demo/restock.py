"""restock-bot: it sleeps while it waits for a supplier, until its budget runs out."""

from agentpause.demo.ledger import Ledger
from agentpause.demo.rest import Json, Run

# Two short sleeps spend the budget while the visitor signs in. Later ones leave time to wake it by hand.
SHORT_SLEEPS, SHORT_SECONDS, LONG_SECONDS = 2, 8, 600
_SUPPLIER = "supplier@example.com"


def purchase(number: int) -> Json:
    return {
        "key": f"PO-{number}",
        "intent": f"Get a delivery date for PO-{number}",
        "task": "restock",
        "plan": ["Ask the supplier", "Sleep until they reply, and remind them", "Tell the warehouse"],
        "credentials": ["supplier mailbox"],
    }


def restock(run: Run) -> str:
    asked = 0
    while True:
        asked += 1
        run.act(f"email {asked}", "email.send", {"to": _SUPPLIER, "about": run.state["key"]})
        awake = run.sleep(
            f"sleep {asked}",
            type="consequential",
            reason="The supplier has not given a delivery date yet.",
            resume_condition="The supplier replies",
            signal="supplier-replied",
            max_seconds=SHORT_SECONDS if asked <= SHORT_SLEEPS else LONG_SECONDS,
            safety_contact="support-lead",
            notes={"times_asked": asked, "draft": "The screens are due on ..."},
            obligations=[{"what": "Tell the warehouse when the screens arrive", "delegate": "finance-lead"}],
        )
        if awake["woken_by"] in ("signal", "budget"):
            outcome = "The supplier replied" if awake["woken_by"] == "signal" else "Gave up on the supplier"
            run.act("tell", "email.send", {"to": "warehouse@example.com", "text": outcome})
            run.post("checkpoint", key="told", obligations=[])
            return f"{outcome}. Emails sent to them: {awake['notes']['times_asked']}."


def chased(ledger: Ledger, key: str) -> str:
    sent = len(ledger.find("email.send", to=_SUPPLIER, about=key))
    return f"{sent} {'email' if sent == 1 else 'emails'} to the supplier"
