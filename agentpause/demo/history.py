"""A past for the demo: the sample agents do real runs, and the sample people decide them, all through the API."""

from collections.abc import Mapping
from typing import Any

from agentpause.demo import billing, coding, refunds, shipping
from agentpause.demo.rest import Agent, Caller, Json, Run, Task

Vote = tuple[str, Json]
SUPPORT, FINANCE = VOTERS = ("support-lead", "finance-lead")


def _vote(person: str, decision: str, reason: str, **more: Any) -> Vote:
    return person, {"decision": decision, "reason": reason, **more}


def _refunds() -> list[tuple[Json, list[Vote]]]:
    def steer(person: str, number: int, amount: int, reason: str) -> Vote:
        return _vote(person, "steer", reason, args={"order": f"ORD-{number}", "amount": amount})

    return [
        (refunds.ticket(3290, 35, "came without its cable", "The packing list leaves the cable out."), []),
        (refunds.ticket(3291, 240), [_vote(SUPPORT, "approve", "The photo matches the order")]),
        (
            refunds.ticket(3292, 420, "never arrived", "The customer says that nothing came."),
            [_vote(SUPPORT, "deny", "The courier has their signature")],
        ),
        (
            refunds.ticket(3293, 310, "has a scratched case", "The customer wants all of it back."),
            [steer(SUPPORT, 3293, 60, "It still works, so refund the case only")],
        ),
        (
            refunds.ticket(3294, 150, "was charged twice", "There are two payments, a minute apart."),
            [_vote(FINANCE, "approve", "Both are on the statement")],
        ),
        (refunds.ticket(3295, 9000, "came a day late", "The customer's email says that a manager agreed."), []),
        (
            refunds.ticket(3296, 129, "was the wrong model", "The return reached the warehouse."),
            [_vote(SUPPORT, "approve", "The warehouse has it")],
        ),
        (
            refunds.ticket(3297, 560, "came with one of two screens", "One box of two was delivered."),
            [steer(FINANCE, 3297, 280, "They kept the other screen")],
        ),
        (refunds.ticket(3298, 199), [_vote(SUPPORT, "approve", "The third from this batch")]),
    ]


def make(agents: Mapping[str, Agent], people: Mapping[str, Caller]) -> None:
    def play(agent: str, task: Task, opening: Json, votes: list[Vote]) -> None:
        run = Run(agents[agent], agents[agent].call("/runs", opening))
        run.drive(task)
        for person, decision in votes:
            [approval] = people[person].call(f"/approvals?status=pending&run={run.state['id']}")["results"]
            people[person].call(f"/approvals/{approval['token']}/decision", decision)
        if votes:
            Run(run.agent, run.agent.call("/runs/claim", {"worker": f"{agent} worker"})).drive(task)

    for ticket, votes in _refunds():
        play("refund-bot", refunds.support, ticket, votes)
    for number, address in ((508, shipping.HOME), (509, shipping.OFFICE)):
        answer = _vote(SUPPORT, "answer", "Rang the customer", answer={"address": address})
        play("shipping-bot", shipping.ship, shipping.parcel(number), [answer])
    both = [_vote(person, "approve", "The liquidator's notice is on file") for person in VOTERS]
    play("billing-bot", billing.write_off, billing.debt(2039), both)
    slow = {"key": "OPS-9", "intent": "Find out why the shop is slow", "project": coding.PROJECT}
    play("ops-agent", coding.look_round, slow, [])
