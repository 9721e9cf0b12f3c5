"""An agent that sleeps until its supplier replies. See docs/agents/client.md for how to run it."""

import os
import sys
from datetime import UTC, datetime, timedelta

from agentpause_client import Agent, Dormant, Obligation, Paused, Run

agent = Agent()


@agent.credential("mail")
def mail_works() -> bool:
    return bool(os.environ.get("MAIL_KEY"))


@agent.tool(key="email:{to}")
def email(to: str, text: str) -> None:
    print(f"To {to}: {text}")


@agent.task(key="restock:{item}", intent="Restock {item}", credentials=["mail"])
def restock(run: Run, item: str) -> str:
    email("supplier", f"When can you deliver {item}?")
    woke = run.sleep(
        "supplier",
        type="consequential",
        reason="Waiting for the supplier",
        resume_condition="The supplier replies",
        max_seconds=8 * 3600,
        safety_contact="buyer",
        signal="supplier-replied",
        notes={"draft": f"Your {item} will arrive"},
        obligations=[Obligation("Tell the customer", datetime.now(UTC) + timedelta(hours=4), delegate="shop-floor")],
    )
    when = woke.data["day"] if woke.woken_by == "signal" else "later than we hoped"
    email("customer", f"{woke.notes['draft']} {when}.")
    run.checkpoint("told", obligations=[])
    return f"Kept: {woke.obligations[0].what}"


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["start"]:
            try:
                print(restock("toner"))
            except Dormant as dormant:
                print(f"Asleep: {dormant.run}")
            except Paused as paused:
                print(paused)
        case ["reply", run_id]:
            agent.signal(run_id, "supplier-replied", {"day": "on Friday"})
        case _:
            sys.exit("Usage: restock.py start | reply RUN_ID")
