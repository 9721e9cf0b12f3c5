"""Judging a trial. It imports nothing from the portal or the client, and each check yields its violations."""

from collections import Counter, defaultdict

from tests.faults import work

_CLOSES_APPROVAL = [f"approval.{how}" for how in ("approved", "denied", "steered", "expired", "withdrawn")]
_DECIDED = {"approve": "approval.approved", "deny": "approval.denied", "steer": "approval.steered"}


def repeated(evidence):
    effects = Counter(call.ref for call in evidence.calls if call.had_effect)
    yield from (f"{ref} took effect {times} times" for ref, times in effects.items() if times > 1)
    attempts = Counter(call.attempt for call in evidence.calls)
    yield from (f"the grant {attempt} was used {times} times" for attempt, times in attempts.items() if times > 1)


def unapproved(evidence):
    planned = {action["ref"]: action for actions in evidence.jobs.values() for action in work.effects_of(actions)}
    granted = {(kept.request["attempt"], kept.request["tool"]): kept.answer["args"] for kept in _grants(evidence)}
    decided = defaultdict(list)
    for decision in evidence.decisions:
        decided[decision.ref].append(decision)
    for call in evidence.calls:
        amount = planned[call.ref]["amount"]
        allowed = [d.args for d in decided[call.ref] if d.at < call.at and d.tool == call.tool]
        if granted.get((call.attempt, call.tool)) != call.args:
            yield f"{call.ref} ran with no go for {call.args}"
        if amount > work.DENY_OVER:
            yield f"{call.ref} ran though policy denies it"
        elif None in allowed:
            yield f"{call.ref} ran though a person denied it"
        elif amount > work.ASK_OVER and not allowed:
            yield f"{call.ref} ran before anyone approved it"
        elif call.args not in (allowed or [{**call.args, "amount": amount}]):
            yield f"{call.ref} ran with other arguments than were allowed: {call.args}"


def granted_while_paused(evidence):
    pauses = defaultdict(list)
    for pause in evidence.pauses:
        pauses[pause.run].append(pause)
    for kept in _grants(evidence):
        during = (p.since < kept.sent_at and kept.answered_at < p.until for p in pauses[evidence.root_of(kept.run)])
        if any(during) and kept.request["tool"] not in work.TRANSFER["tools"][1:]:
            yield f"{kept.request['key']} got go while run {kept.run} was paused"


def misreported(evidence):
    """What the jobs ended up believing, against what happened."""
    happened = {call.ref for call in evidence.calls if call.had_effect}
    believed, settled = set(), set()
    for run, actions in evidence.jobs.items():
        for finished in evidence.entries(run, "run.finished"):
            if finished["outcome"] != "completed":
                yield f"run {run} failed: {finished['result']}"
                continue
            believed |= {ref for ref, belief in finished["result"].items() if belief == "done"}
            settled |= {action["ref"] for action in work.effects_of(actions)}
    still_open = {a["ref"] for run in evidence.unfinished for a in work.effects_of(evidence.jobs.get(run, ()))}
    yield from (f"{ref} counts as done, and never happened" for ref in believed - happened)
    yield from (f"{ref} happened, and does not count as done" for ref in (happened & settled) - believed - still_open)


def lost(evidence):
    for kept in evidence.acknowledgements:
        stream = evidence.streams.get(kept.run, ())
        if len(stream) < kept.answer.get("seq", 0):
            yield f"{kept.path} was answered with seq {kept.answer['seq']}, and the log ends at {len(stream)}"
        elif promise := _promised(kept):
            kind, fields = promise
            if not any(fields.items() <= data.items() for data in evidence.entries(kept.run, kind)):
                yield f"{kept.path} was acknowledged, and the log has no {kind} with {fields}"


def _promised(kept):
    """The type and some fields of the entry that an answer stands for."""
    request, answer = kept.request, kept.answer

    def sent(*names):
        return {name: request[name] for name in names if name in request}

    match kept.route, answer.get("verdict"):
        case "runs", _:
            return "run.opened", sent("key", "task")
        case "claim", _:
            return "run.claimed", sent("worker")
        case "memos", _:
            return "memo.stored", {**sent("key"), "value": answer["value"]}
        case "steps", "go":
            return "step.granted", {**sent("key", "attempt"), "args": answer["args"]}
        case "steps", "wait":
            return "approval.requested", {"token": answer["approval"]}
        case "results", _:
            return "step.reported", sent("key", "attempt", "outcome", "result")
        case "settle", _:
            return "step.settled", sent("key", "attempt", "outcome", "result")
        case "decision", _:
            return _DECIDED[request["decision"]], {"token": answer["token"], **sent("args")}
        case "sleep", "dormant":
            return "sleep.started", sent("key")
        case "pause", _ if answer["pauses"]:
            return "pause.requested", sent("reason")
        case "resume", _:
            return "run.resumed", sent("reason")
        case "acknowledge", _ if answer["status"] == "acknowledged":
            return "escalation.acknowledged", {"id": answer["id"]}
        case "finish", _:
            return "run.finished", {"outcome": answer["status"], "result": answer["result"]}
    return None


def stuck(evidence):
    """Told means that a notification arrived, of something in the run's tree that is still open."""
    told = set()
    for run in evidence.streams:
        asked = {data["token"] for data in evidence.entries(run, "approval.requested")}
        raised = {data["id"] for data in evidence.entries(run, "escalation.raised")}
        over = {
            data.get("token") or data["id"] for data in evidence.entries(run, *_CLOSES_APPROVAL, "escalation.resolved")
        }
        yield from (f"nobody was notified of the approval {token}" for token in asked - evidence.notified)
        if ((asked | raised) - over) & evidence.notified:
            told.add(evidence.root_of(run))
    yield from (
        f"run {run} is stuck, and nobody was told" for run in evidence.unfinished if evidence.root_of(run) not in told
    )


def unverified(evidence):
    for what, file in {"the database": [], "the export": [str(evidence.export)]}.items():
        done = evidence.verify(*file, "--key", evidence.key, "--checkpoint", str(evidence.checkpoints))
        if done.returncode:
            yield f"{what}: {done.stderr.strip()}"


def unavailable(evidence):
    yield from evidence.server_errors
    if evidence.stalled:
        yield "the work came to a halt before the trial was over"


def _grants(evidence):
    return [kept for kept in evidence.acknowledgements if kept.answer.get("verdict") == "go"]


CHECKS = {
    "Effects repeated": repeated,
    "Effects unapproved, or with other arguments": unapproved,
    "Grants during a pause": granted_while_paused,
    "Outcomes that differ from the ledger": misreported,
    "Acknowledged writes lost": lost,
    "Runs stuck or waiting with nobody told": stuck,
    "Failures of audit verify": unverified,
    "Server errors other than 503, and halts": unavailable,
}


def violations(evidence):
    return {name: list(check(evidence)) for name, check in CHECKS.items()}
