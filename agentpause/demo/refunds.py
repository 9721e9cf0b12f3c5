"""refund-bot: one $180 refund after another, each held by a $100 threshold."""

import itertools
import time

from agentpause.demo.rest import Agent, Held, Run


def take_tickets(agent: Agent) -> None:
    for number in itertools.count(3300):
        order = f"ORD-{number}"
        opening = {
            "key": f"ticket-{order}",
            "intent": f"Refund {order}, which arrived broken",
            "task": "support",
            "input": {"order": order},
            "plan": ["Look up the order", "Refund it", "Email the customer"],
        }
        run = agent.submit(opening)
        if run["ended_at"] is None:
            status = agent.wait_until_ended(run)["status"]
            agent.say(f"{order} is {status}. Ledger for {order}: ${agent.ledger.refunded(order):g}")
            time.sleep(2)


def support(run: Run) -> str:
    agent, order = run.agent, run.state["input"]["order"]
    run.act("lookup", "lookup_order", {"order": order})
    run.post("checkpoint", key="looked up", next="Refund the order, then email the customer")
    try:
        refund = run.act(
            f"{order}:refund",
            "refund",
            {"order": order, "amount": 180},
            undo="reverse_refund",
            once="agent",
            reason="The customer's photo shows a cracked screen, and the order is within 30 days.",
        )
    except Held:
        agent.say(f"The $180 refund of {order} is held. Ledger for {order}: ${agent.ledger.refunded(order):g}")
        raise
    if refund["instruction"]:
        agent.say(f"Was told: {refund['instruction']!r}")
    template = "refund_sent" if refund["verdict"] == "done" else "refund_declined"
    run.act("email", "email.send", {"order": order, "template": template})
    return f"The ledger shows ${agent.ledger.refunded(order):g} refunded on {order}."
