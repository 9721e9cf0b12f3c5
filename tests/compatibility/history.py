"""What a dump holds: some days of a portal, through its API, pages and commands. Its secrets guard nothing."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.test import override_settings

from approvals import access, tasks
from approvals.commands import accounts, agents, configuration, people, preferences, verification
from approvals.domain.control.inheritance import TOLD_AT_ONCE
from approvals.domain.records import AgentSettings
from approvals.signin import identities
from approvals.signin.identities import Claims
from audit import stamping
from tests.approvals.admin.visitor import Visitor
from tests.approvals.signin import kit
from tests.support import in_process, operator
from tests.support.api import Caller
from tests.support.authority import time_stamp_authority
from tests.support.backups import ODD
from tests.support.operator import command
from tests.support.receivers import SECRET
from tests.support.team import LARGE_REFUND, PASSWORD, REFUND, SPLIT_REFUND, Team

TRANSFER = {"name": "transfer", "tools": ["debit", "credit"], "reason": "Money in flight", "max_seconds": 60}
UNDO = {"tool": "reverse", "args": {"order": "ORD-1"}}
LONG = {"heartbeat_seconds": 3600}


def make(wait):
    """`wait` moves the clock on by so many seconds. Returns what a test needs to go on with the portal."""
    team = Team(in_process.portal)
    team.set_person("backup", groups=["finance"])
    team.set_person("leaver")
    two_votes = {**LARGE_REFUND, "name": "payout", "tool": "payout", "quorum": 2}
    two_votes["approvers"] = [team.name("owner"), team.name("leaver"), "group:finance"]
    team.set_rules(LARGE_REFUND, SPLIT_REFUND, two_votes, {"name": "never", "tool": "wipe", "then": "deny"})
    team.configure(dormancy={"max_count": 2})
    operator.apply(json.dumps({"audit": {"notify": [{"email": "archive@example.com"}], "retention": "365d"}}))
    for part in (_decisions, _outcomes, _control, _sleeps, _deadlines, _erasure, _accounts, _retirement):
        part(team, wait)
    command("audit", "rotate-key", "--reason", "Once a year")
    for task in (tasks.sweep, tasks.seal, verification.run, tasks.deliver):
        task()
    team.configure(notify=[{"webhook": "https://hooks.invalid/agentpause", "secret": SECRET}])
    return _left_open(team)


def leave_unsealed(facts):
    with (
        tempfile.TemporaryDirectory() as folder,
        time_stamp_authority(Path(folder)) as authority,
        override_settings(AGENTPAUSE_TIMESTAMP_URL=authority.url),
    ):
        stamping.run()
    Caller(in_process.send, "", facts["tokens"]["agent"]).post(f"/runs/{facts['run']}/memos", key="last", value=ODD)


def _refund(order):
    return {"key": order, "args": {**REFUND, "order": order}}


def _retirement(team, wait):
    admin, name = access.Caller.person(team.name("admin")), team.name("old-bot")
    configuration.add(admin, name, AgentSettings(owner=team.name("owner")), "A trial")
    for act in (agents.Retire, agents.Reinstate, agents.Retire):
        act.execute(admin, name, {"reason": "Undecided"})


def _decisions(team, wait):
    run, owner = team.agent.open(plan=["look up", "refund"], **LONG), team.owner
    owner.decide(run.ask("refund", **_refund("denied")), "deny")
    owner.decide(run.ask("refund", **_refund("steered")), "steer", args={"order": "steered", "amount": 150})
    run.act([], "refund", **_refund("steered"))
    question = {"key": "colour", "attempt": "a1", "question": {"prompt": "Which?", "schema": {"type": "string"}}}
    owner.decide(run.post("steps", **question), "answer", answer="red")
    run.post("steps", **question)
    run.ask("wipe")
    team.caller("person", "leaver").decide(run.ask("payout", {"amount": 900}), "approve")
    team.set_person("leaver", active=False)
    run.ask("refund", **_refund("granted"))
    grant = team.grant()
    run.act([], "refund", **_refund("granted"))
    owner.post(f"/grants/{grant['id']}/revoke", reason="The batch is done")
    team.configure(tools=["refund"])
    team.configure(tools=["*"])
    run.post("finish", outcome="failed")


def _outcomes(team, wait):
    run = team.agent.open(**LONG)
    failed = run.ask("email")
    run.report("email", failed, "failed", error="No such mailbox")
    run.act([], "email", retry=failed["attempt"])
    slow = run.ask("ship", once="agent", lease_seconds=10)
    other = team.agent.open(**LONG)
    other.ask("ship", once="agent")
    wait(5)
    run.post("heartbeat", attempts=[slow["attempt"]])
    wait(20)
    tasks.sweep()
    [doubt] = run.escalations()
    team.owner.post(f"/escalations/{doubt['id']}/acknowledge", reason="Asking the courier")
    team.owner.control(run, "settle", key="ship", attempt=slow["attempt"], outcome="done", result="Shipped")
    other.ask("ship", once="agent")
    for ended in (run, other):
        ended.post("finish", outcome="completed", result=ODD)


def _control(team, wait):
    declared = {"credentials": ["payments"], "pause_points": ["debit"], "prohibited_interruptions": [TRANSFER]}
    run, owner = team.agent.open(task="support", **declared, **LONG), team.owner
    run.act([], "debit", undo=UNDO)
    run.act([], "credit")
    child = run.child(team.subagent(), **LONG)
    child.act([], "book", undo=UNDO)
    owner.control(run, "pause")
    run.post("heartbeat")
    child.post("heartbeat")
    owner.control(run, "edit", instruction="Be brief", context={"tone": "brief"})
    owner.control(run, "resume")
    run.post("recheck", seq=run.read()["seq"], credentials={"payments": True})
    child.release()
    team.backup.control(run, "takeover")
    team.admin.control(run, "reassign", owner=owner.name)
    owner.control(run, "abort")
    owner.control(run, "undo")
    child.act([], "reverse", UNDO["args"], key="undo:book")
    team.agent.claim(tasks=["support"])
    run.act([], "reverse", UNDO["args"], key="undo:debit")
    for person, prefix in ((owner, f"/agents/{team.agent.name}"), (team.admin, "")):
        paused = person.post(f"{prefix}/pause", reason="A drill")
        person.post(f"{prefix}/resume", reason="The drill is over", seq=paused["seq"])


def _sleeps(team, wait):
    run, contact = team.agent.open(**LONG), team.name("outsider")
    due = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
    terms = {"signal": "replied", "notes": ODD, "obligations": [{"what": "Reply", "due": due, "delegate": contact}]}
    run.sleep(contact, **terms)
    run.post("signals", key="s1", name="replied", data={"answer": "yes"})
    run.release()
    run.sleep(contact, **terms)
    run.sleep(contact, "second")
    team.owner.control(run, "wake", key="second")
    run.sleep(contact, "third")
    team.owner.control(run, "budget", key="more", count=1)
    team.owner.control(run, "abort")


def _deadlines(team, wait):
    team.set_person("owner", email=None)
    team.configure(backups=[])
    run, silent = team.agent.open(**LONG), team.agent.open()
    run.ask("refund", **_refund("expired"))
    team.set_person("owner")
    team.configure(backups=[team.name("backup")])
    paused = team.agent.open(**LONG)
    paused.ask("refund", **_refund("paused"))
    team.owner.control(paused, "pause")
    for seconds in (1000, 86400):
        wait(seconds)
        tasks.sweep()
    for ended in (run, silent):
        ended.post("finish", outcome="failed")
    team.owner.control(paused, "abort")


def _erasure(team, wait):
    run = team.agent.open(key="erased", **LONG)
    run.act([], "refund", {"order": "erased", "amount": 5}, key="erased", once="agent")
    owner = Visitor(team.owner.name)
    owner.allow_similar(run.ask("refund", **_refund("similar"))["approval"])
    owner.post(f"runs/{run.id}/reveal/", **owner.request(run.ask("login", {"password": "hunter2"}, ask=True)).forms[-1])
    run.post("memos", key="large", value="x" * 300_000)  # enough to be counted against the day's quota
    run.post("finish", outcome="completed")
    hold = command("audit", "hold", "place", "--run", run.id, "--reason", "A complaint").split()[-1]
    command("audit", "hold", "lift", hold, "--reason", "It was withdrawn")
    command("audit", "erase", run.id, "--reason", "The customer asked")
    rules = team._settings["bot"]["policy"]["rules"]
    team.set_rules(*rules, {"name": "busy", "then": "ask", "total": {"per": "30s", "over": 1000}})
    wait(31)
    command("token", "rotate", team.caller("agent", "bot", "--for", team.name("outsider")).token)


def _accounts(team, wait):
    auditor = team.name("auditor")
    team.password_for("auditor")
    kit.sign_in(auditor, "a wrong password")
    visitor = kit.sign_in(auditor).visitor
    phone, _ = kit.enrol(visitor)
    visitor.post("totp/", code=phone.code(30))
    wait(60)
    visitor.post("totp/", remove="yes", code=phone.code(30))
    with override_settings(AGENTPAUSE_PUBLIC_URL=kit.ORIGIN):
        kit.Key(visitor)
        visitor.get("passkeys/").send(name="Desk").send(remove="")
    visitor.get("my-notifications/").send(quiet_from="22:00", quiet_until="07:00", zone="Europe/Berlin")
    preferences.link_slack(access.Caller.person(auditor), "T0HOME:U0AUDITOR")  # which starting over ends
    visitor.post("logout/")
    kit.Visitor().get("login/reset/").send(email=f"{auditor}@example.com")
    link = command("invite", auditor, "--start-over", "--reason", "They lost their phone")
    kit.follow(link.strip()).send(**kit.NEW)
    waits = accounts.person_named(auditor).waits
    people.confirm(access.Caller.person(team.admin.name), auditor, waits[-1].until.isoformat(), "I called them")
    command("invite", team.name("outsider"))
    said = {"username": "analyst", "email": "analyst@example.com", "email_verified": True, "groups": ()}
    identities.admit(Claims(issuer="https://id.example.com", subject="42", roles={"auditor": True}, **said))


def _left_open(team):
    team.password_for("admin")
    phone, _ = kit.enrol(kit.sign_in(team.admin.name).visitor)
    run = team.agent.open(key="ticket-4711", task="support", input=ODD, **LONG)
    run.post("memos", key="plan", value=ODD)
    run.post("checkpoint", key="planned", plan=["look up", "refund"], next="Refund it")
    done = run.act([], "lookup", ODD, once="agent")
    run.act([], "notify", {"order": "ORD-1"}, key=f"notify#{'0' * 32}", once="agent")  # as a client names one
    pending = run.ask("refund", REFUND)
    run.release()
    busy = team.agent.open(prohibited_interruptions=[TRANSFER], **LONG)
    busy.ask("debit")
    team.owner.decide(busy.ask("refund", **_refund("approved")), "approve")
    busy.ask("payout", {"amount": 900})
    busy.ask("lookup", ODD, key="busy", once="agent")
    busy.child(**LONG).ask("lookup", ODD, key="busy", once="agent")
    team.agent.open(**LONG).sleep(team.name("outsider"), max_seconds=86400)
    team.grant(tool="email")
    crowded = team.subagent("crowded").open(**LONG)
    for _ in range(TOLD_AT_ONCE + 1):  # so that the sweep of its pause is left unfinished
        crowded.child(**LONG)
    team.outsider.control(crowded, "pause")
    team.outsider.post(f"/agents/{crowded.agent.name}/pause", reason="An incident")
    return {
        "tokens": {who: getattr(team, who).token for who in ("agent", "owner", "admin")},
        "administrator": {"username": team.admin.name, "password": PASSWORD, "totp": phone.key},
        "run": run.id,
        "approval": pending["approval"],
        "done": {"key": "lookup", "tool": "lookup", "args": done["args"]},
        "pending": {"key": "refund", "tool": "refund", "args": REFUND},
        "erased": {"key": "erased", "tool": "refund", "args": {"order": "erased", "amount": 5}},
    }
