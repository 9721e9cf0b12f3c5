"""restock-bot: it sleeps while it waits for a supplier, until its budget runs out."""

import itertools
import time

from agentpause.demo.rest import Agent, Run

SLEEP_SECONDS = 90


def place_orders(agent: Agent) -> None:
    for number in itertools.count(81):
        opening = {
            "key": f"PO-{number}",
            "intent": f"Get a delivery date for the screens on PO-{number}",
            "task": "restock",
            "plan": ["Ask the supplier", "Sleep until they reply, and remind them", "Tell the warehouse"],
            "credentials": ["supplier mailbox"],
        }
        agent.wait_until_ended(agent.submit(opening))
        time.sleep(2)


def restock(run: Run) -> str:
    asked = 0
    while True:
        asked += 1
        run.act(f"ask {asked}", "email.send", {"to": "supplier@example.com", "template": "delivery_date"})
        awake = run.sleep(
            f"wait {asked}",
            type="consequential",
            reason="The supplier has not given a delivery date yet.",
            resume_condition="The supplier replies",
            signal="supplier-replied",
            max_seconds=SLEEP_SECONDS,
            safety_contact="support-lead",
            notes={"times_asked": asked, "draft": "The screens are due on ..."},
            obligations=[{"what": "Tell the warehouse when the screens arrive", "delegate": "finance-lead"}],
        )
        if awake["woken_by"] in ("signal", "budget"):
            outcome = "The supplier replied" if awake["woken_by"] == "signal" else "Gave up on the supplier"
            run.act("tell", "email.send", {"to": "warehouse@example.com", "text": outcome})
            run.post("checkpoint", key="told", obligations=[])
            return f"{outcome}. Emails sent to them: {awake['notes']['times_asked']}."
