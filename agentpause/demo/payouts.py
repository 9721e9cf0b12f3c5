"""payout-bot and its subagents: slow transfers, so that there is time to pause one by hand."""

import re

from agentpause.demo.ledger import Ledger
from agentpause.demo.rest import Agent, Held, Json, Run

_TRADES = ("Paper", "Freight", "Glass", "Ink", "Tools", "Packaging", "Cables", "Labels")
# Enough for about four minutes, so that a payout does not end while the visitor reads its page.
REGIONS = {
    region: [f"{name} {trade}" for trade in _TRADES for name in names]
    for region, names in {"Europe": ("Alder", "Birch"), "America": ("Aspen", "Cedar")}.items()
}
# The credit is the slow leg, so that a pause nearly always finds money in flight.
SECONDS = {"debit": 1, "credit": 14}
# Every other scene waits for a person. So does this one in the end, or a demo left running would grow for ever.
WEEKS_UNATTENDED = 8
TRANSFER = {
    "name": "transfer",
    "tools": ["debit", "credit"],
    "reason": "Between the debit and the credit, the money is in neither account.",
    "max_seconds": 60,
}


def week(number: int) -> Json:
    return {
        "key": f"PAY-{number}",
        "intent": f"Pay the suppliers for week {number}",
        "task": "payout",
        "input": {"week": number},
        "plan": [*(f"Have a subagent pay {region}" for region in REGIONS), "Email the summary"],
    }


def payout(run: Run, subagent: Agent) -> str:
    key = run.state["key"]
    if run.state["input"]["week"] % WEEKS_UNATTENDED == 0:
        claim = "The funds for the payouts are used up. They go on once you approve."
        funds = run.act("funds", "release_funds", {"weeks": WEEKS_UNATTENDED}, ask=True, reason=claim)
        if funds["verdict"] != "done":
            return "Nobody was paid this week."
    run.post("checkpoint", key="delegating", next="Email the summary once both regions are paid")
    children = [
        subagent.submit(
            {
                "key": region,
                "parent": run.state["id"],
                "intent": f"Pay the suppliers in {region}",
                "task": "pay_region",
                "input": {"payout": key},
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
    try:
        for line in run.state["plan"]:
            if order := re.fullmatch(r"Pay (.{1,100}) \$(\d{1,9})", str(line).strip()):
                paid += _transfer(run, order[1], int(order[2]))
    except Held:
        # An abort ends the payout at once, so its own last line comes before the last credit.
        key = run.state["input"]["payout"]
        run.agent.say(f"{key} has stopped in {run.state['key']}. Ledger: {moved(run.agent.ledger, key)}")
        raise
    return f"Paid {paid} suppliers."


def _transfer(run: Run, supplier: str, amount: int) -> bool:
    for tool, account in (("debit", "operating"), ("credit", supplier)):
        args = {"account": account, "amount": amount, "payout": run.state["input"]["payout"]}
        leg = run.act(f"{tool} for {supplier}, ${amount}", tool, args, seconds=SECONDS[tool], undo=f"reverse_{tool}")
        if leg["verdict"] != "done":
            return False
    run.act(f"advice to {supplier}, ${amount}", "email.send", {"to": supplier, "template": "payment_advice"})
    return True


def moved(ledger: Ledger, key: str) -> str:
    return f"{ledger.dollars('debit', payout=key)} debited, {ledger.dollars('credit', payout=key)} credited"
