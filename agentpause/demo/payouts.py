"""payout-bot and its subagents: slow transfers, so that there is time to pause one by hand."""

import itertools
import re

from agentpause.demo.rest import Agent, Held, Run

REGIONS = {
    "Europe": ["Alder Paper", "Birch Freight", "Cedar Glass", "Damson Ink", "Elm Tools", "Fir Packaging"],
    "America": ["Aspen Cables", "Beech Labels", "Cypress Foam", "Dogwood Print", "Ebony Parts", "Fig Couriers"],
}
SECONDS_PER_LEG = 6
TRANSFER = {
    "name": "transfer",
    "tools": ["debit", "credit"],
    "reason": "Between the debit and the credit, the money is in neither account.",
    "max_seconds": 60,
}


def schedule_payouts(agent: Agent) -> None:
    for week in itertools.count(1):
        opening = {
            "key": f"week-{week}",
            "intent": f"Pay the suppliers for week {week}",
            "task": "payout",
            "plan": [*(f"Have a subagent pay {region}" for region in REGIONS), "Email the summary"],
        }
        agent.wait_until_ended(agent.submit(opening))


def payout(run: Run, subagent: Agent) -> str:
    run.post("checkpoint", key="delegating", next="Email the summary once both regions are paid")
    children = [
        subagent.submit(
            {
                "key": region,
                "parent": run.state["id"],
                "intent": f"Pay the suppliers in {region}",
                "task": "pay_region",
                "plan": [f"Pay {supplier} ${250 + 130 * index}" for index, supplier in enumerate(suppliers)],
                "credentials": ["bank"],
                "pause_points": ["debit"],
                "prohibited_interruptions": [TRANSFER],
            }
        )
        for region, suppliers in REGIONS.items()
    ]
    if any(child["ended_at"] is None for child in children):
        raise Held(run.state["seq"])
    summary = ", ".join(f"{child['key']} {child['status']}" for child in children)
    run.act("summary", "email.send", {"to": "finance@example.com", "text": summary})
    return summary


def pay_region(run: Run) -> str:
    """It pays what the plan says, so editing the plan changes who is paid."""
    paid = 0
    for line in run.state["plan"]:
        if order := re.fullmatch(r"Pay (.{1,100}) \$(\d{1,9})", str(line).strip()):
            paid += _transfer(run, order[1], int(order[2]))
    return f"Paid {paid} suppliers."


def _transfer(run: Run, supplier: str, amount: int) -> bool:
    for tool, account in (("debit", "operating"), ("credit", supplier)):
        args = {"account": account, "amount": amount}
        leg = run.act(f"{tool} for {supplier}, ${amount}", tool, args, seconds=SECONDS_PER_LEG, undo=f"reverse_{tool}")
        if leg["verdict"] != "done":
            return False
    run.act(f"advice to {supplier}, ${amount}", "email.send", {"to": supplier, "template": "payment_advice"})
    return True
