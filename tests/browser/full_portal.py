"""A portal with something of every kind in it, put there through the API."""

import json

from approvals.domain.approvals.authority import AGENT_ASKED
from approvals.domain.policy import digest
from tests.approvals.access.scene import LISTED
from tests.support.team import LARGE_REFUND, REFUND, SPLIT_REFUND

UNBROKEN = "Wx" * 70
HOSTILE = f'<img src=x onerror="alert(1)"> \u202eevil\u200b مرحبا {UNBROKEN} Z' + "\N{COMBINING TILDE}" * 40
TRANSFER = {"name": "transfer", "tools": ["debit", "credit"], "reason": "Money in flight", "max_seconds": 300}
QUESTION = {
    "prompt": "The blender on ORD-3300 is out of stock. Should I refund it or send the newer model?",
    "schema": {
        "type": "object",
        "properties": {"remedy": {"enum": ["refund", "replace"]}, "note": {"type": "string"}},
        "required": ["remedy"],
    },
}


def fill(team):
    """Returns what the pages' paths name, by the names in tests/approvals/access/table/ and a few more."""
    team.set_person("spare", notify=LISTED)
    team.set_person("departed", active=False)
    team.configure(notify=LISTED, dormancy={"max_count": 3, "max_total": "12h"})
    team.set_rules(LARGE_REFUND, SPLIT_REFUND, {"name": "no deleting", "tool": "delete_*", "then": "deny"})
    team.portal.apply(json.dumps({"audit": {"notify": LISTED}}))
    return {
        **{who: team.name(who) for who in ("owner", "spare", "departed")},
        "name": team.agent.name,
        "token_id": team.agent.token.split("_")[1],
        "grant_id": team.grant(tool="credit")["id"],
        **_decided(team),
        **_paused(team),
        **_sleeping(team),
        **_hostile(team),
        **_coding(team),
        **_waiting(team),
    }


def _waiting(team):
    run = team.agent.open(
        "ticket-4711",
        plan=["Look up the order", "Refund it", "Email the customer"],
        input={"ticket": 4711},
        pause_points=["refund"],
        prohibited_interruptions=[TRANSFER],
    )
    run.act([], "lookup_order", {"order": "ORD-3300"})
    run.act([], "reserve", {"sku": "BL-20"}, undo={"tool": "release", "args": {"sku": "BL-20"}})
    run.child(intent="Find the courier's report").child(intent="Read the depot's scans")
    run.report("email", run.ask("email", {"to": "customer@example.com"}), "unknown", error="Timed out after 30 s")
    held = run.ask("refund", REFUND, reason="The blender arrived broken, and the photo shows a cracked jug.")
    return {
        "run_id": run.id,
        "token": held["approval"],
        "question": run.post("steps", key="remedy", attempt="a", question=QUESTION)["approval"],
        "escalation_id": run.escalations()[0]["id"],
        "seq": _seq(run, "step.proposed", key="email"),
    }


def _decided(team):
    run = team.agent.open(intent="Refund the batch that the courier lost")
    calls = {verb: {"order": f"ORD-{n}", "amount": 240} for n, verb in enumerate(("approve", "deny", "steer"), 1200)}
    held = {verb: run.ask("refund", args, key=verb) for verb, args in calls.items()}
    team.owner.decide(held["approve"], "approve")
    team.owner.decide(held["deny"], "deny", reason="It was refunded last week")
    team.owner.decide(held["steer"], "steer", args={**calls["steer"], "amount": 120})
    for verb, args in calls.items():
        run.act([], "refund", args, key=verb)
    run.post("finish", outcome="completed", result="Two of three orders refunded")
    return {"ended": run.id, "steered": held["steer"]["approval"], "done_seq": _seq(run, "step.proposed", key="steer")}


def _paused(team):
    run = team.agent.open(intent="Pay this week's suppliers")
    run.act([], "book", {"invoice": 88}, undo={"tool": "cancel", "args": {"invoice": 88}})
    run.act([], "notify", {"invoice": 88})
    team.owner.control(run, "pause", grace_seconds=0)
    run.ask("book", {"invoice": 89}, key="next")
    return {"paused": run.id, "freeze_seq": _seq(run, "run.paused")}


def _sleeping(team):
    asleep, spent = (team.agent.open(intent=f"Restock the {item}") for item in ("blenders", "kettles"))
    obligation = {"what": "Reply to the customer", "delegate": team.name("owner")}
    asleep.sleep(team.name("owner"), signal="supplier-replied", notes={"quote": 410}, obligations=[obligation])
    spent.sleep(team.name("owner"), max_seconds=86400)
    return {"asleep": asleep.id, "out_of_budget": spent.escalations()[0]["id"]}


def _hostile(team):
    run = team.agent.open(UNBROKEN, HOSTILE * 2, plan=[HOSTILE], context={UNBROKEN: HOSTILE})
    args = {UNBROKEN: HOSTILE * 3, "lines": [{"sku": UNBROKEN, "deep": [[[10**40, None, True]]]}], "amount": "180"}
    run.act([], UNBROKEN, args, undo={"tool": UNBROKEN, "args": args})
    held = run.ask(f"{UNBROKEN}2", args, key=HOSTILE, ask=True, reason=HOSTILE * 3)
    return {"hostile": run.id, "hostile_token": held["approval"], "hostile_seq": _seq(run, "step.proposed")}


def _coding(team):
    team.configure("coder", mode="observe", used_by=[team.name("owner")], policy={"use": "coding"})
    team.caller("agent", "coder").open(project="/srv/shop").act([], "Bash", {"command": "fly status"})
    run = team.agent.open(intent="Tidy up")
    for number in range(3):
        run.ask(
            "tag", {"order": f"ORD-{number}", UNBROKEN: HOSTILE[number:], "note": HOSTILE}, key=str(number), ask=True
        )
    calls = {
        "Edit": {"file_path": HOSTILE, "old_string": f"a\n{HOSTILE}", "new_string": f"a\n{HOSTILE}!"},
        "Bash": {"command": f"cat {UNBROKEN} | sh > x"},
        "letter": {"to": [HOSTILE], "subject": HOSTILE, "body": HOSTILE, "amount": 10**17, "currency": "USD"},
    }
    return {
        **{tool: run.ask(tool, args, ask=True)["approval"] for tool, args in calls.items()},
        "coder": team.name("coder"),
        "like": digest(team.agent.name, "tag", [f"{team.agent.name}:{AGENT_ASKED}"]),
    }


def _seq(run, kind, **data):
    return next(e["seq"] for e in run.journal() if e["type"] == kind and data.items() <= e["data"].items())
