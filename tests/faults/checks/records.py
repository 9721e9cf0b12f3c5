"""Does what the agents, the people and the auditors were told agree with what happened?"""

_CLOSES_APPROVAL = [f"approval.{how}" for how in ("approved", "covered", "denied", "steered", "expired", "withdrawn")]
_DECIDED = {"approve": "approval.approved", "deny": "approval.denied", "steer": "approval.steered"}


def misreported(evidence):
    """What the jobs ended up believing, against what happened."""
    happened = {call.ref for call in evidence.calls if call.had_effect and not call.is_undo}
    believed, settled = set(), set()
    for run, job in evidence.jobs.items():
        for finished in evidence.entries(run, "run.finished"):
            if finished["outcome"] != "completed":
                yield f"run {run} failed: {finished['result']}"
                continue
            believed |= {ref for ref, belief in finished["result"].items() if belief == "done"}
            settled |= {effect["ref"] for effect in job.effects}
    still_open = {
        effect["ref"] for run in evidence.unfinished for effect in evidence.jobs[evidence.root_of(run)].effects
    }
    yield from (f"{ref} counts as done, and never happened" for ref in believed - happened)
    yield from (f"{ref} happened, and does not count as done" for ref in (happened & settled) - believed - still_open)


def lost(evidence):
    for kept in evidence.acknowledgements:
        stream = evidence.streams.get(kept.subject, ())
        if len(stream) < kept.answer.get("seq", 0):
            yield f"{kept.path} was answered with seq {kept.answer['seq']}, and the log ends at {len(stream)}"
        elif promise := _promised(kept):
            kind, fields = promise
            if not any(fields.items() <= data.items() for data in evidence.entries(kept.subject, kind)):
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
        case "decision", _ if answer["status"] == "pending":
            return "approval.voted", {"token": answer["token"]}
        case "decision", _:
            return _DECIDED[request["decision"]], {"token": answer["token"], **sent("args")}
        case "sleep", "dormant":
            return "sleep.started", sent("key")
        case "pause" | "resume", _ if kept.kind != "run":
            return f"{kept.kind}.{kept.route}d", sent("reason")
        case "pause", _ if answer["pauses"]:
            return "pause.requested", sent("reason")
        case "resume", _:
            return "run.resumed", sent("reason")
        case "abort", _:
            return "run.aborted", sent("reason")
        case "undo", _:
            return "undo.requested", sent("reason")
        case "grants", _:
            return "grant.created", {}
        case "revoke", _:
            return "grant.revoked", sent("reason")
        case "acknowledge", _ if answer["status"] == "acknowledged":
            return "escalation.acknowledged", {"id": answer["id"]}
        case "finish", _:
            return "run.finished", {"outcome": answer["status"], "result": answer["result"]}
    return None


def stuck(evidence):
    """Told means that a notification arrived, of something in the run's tree that is still open."""
    told = set()
    for run in evidence.runs:
        asked = {data["token"] for data in evidence.entries(run, "approval.requested")}
        raised = {data["id"] for data in evidence.entries(run, "escalation.raised")}
        over = {
            data.get("token") or data["id"] for data in evidence.entries(run, *_CLOSES_APPROVAL, "escalation.resolved")
        }
        yield from (f"nobody was notified of the approval {token}" for token in asked - over - evidence.notified)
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
