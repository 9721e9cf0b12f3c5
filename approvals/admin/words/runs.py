"""Where a run stands, in sentences."""

from django.utils.safestring import SafeString

from approvals.admin.words.text import code, codes, counted, joined, say
from approvals.admin.words.times import relative, when
from approvals.contract.state import Run


def status_sentence(run: Run) -> SafeString:
    parts = [_status(run)]
    if run.undo_queue:
        queued = counted(len(run.undo_queue), "effect")
        parts.append(say("It is undoing {}." if run.undoing else "A pause holds up the undo of {}.", queued))
    if run.unknown:
        parts.append(say("Nobody knows whether {} took effect.", codes(run.unknown, "or")))
    if run.lost:
        parts.append(say("The agent has gone silent, and is taken to be lost."))
    if run.unconfirmed_edits and not run.ending:
        parts.append(say("The agent must confirm a person's edit before it acts again."))
    return joined(parts)


def _status(run: Run) -> SafeString:
    if run.ending and run.ended_at:
        verb = {"completed": "completed this run", "failed": "failed at this run", "aborted": "was aborted"}
        still = " Something that it started is still in flight." if run.in_flight else ""
        return say("{} {} on {}.{}", run.agent, verb[run.ending], when(run.ended_at), still)
    if run.status == "paused":
        return say("{} is paused, and will go no further until a person resumes it.", run.agent)
    if run.status == "pausing":
        late = "a run below it has not stopped yet" if run.stopped else "has not stopped yet"
        return say("{} was asked to pause, and {}.", run.agent, late)
    if run.pending:
        return say("{} is waiting for a person to decide on {}.", run.agent, codes(run.pending))
    if run.leases:
        return say("{} is carrying out {}.", run.agent, codes(run.leases))
    if run.released:
        waits_for = "can go on as soon as a worker takes it" if run.unblocked else "no worker has it now"
        return say("{} has put this run down, and {}.", run.agent, waits_for)
    return say("{} was last working on this run." if run.lost else "{} is working, with nothing in flight.", run.agent)


def why_not_stopped(run: Run) -> SafeString:
    reasons = [say("The step {} is in flight.", code(key)) for key in run.leases]
    for opened in run.interruptions:
        left = say("{} may still go", codes(opened.remaining)) if opened.remaining else "its last step has not reported"
        sentence = "The prohibited interruption “{}” is open: {}. It times out {}."
        reasons.append(say(sentence, opened.name, left, relative(opened.expires_at)))
    if not reasons:
        reasons.append(say("It has not been told yet: it learns at its next pause point or heartbeat."))
    return joined(reasons)


def pause_scope(source: str, stream: str) -> SafeString:
    """What a pause or an abort was placed on, as seen from `stream`."""
    kind, _, name = source.partition(":")
    if kind == "run":
        return say("this run" if source == stream else "a run above this one")
    return say("the agent {}", name) if kind == "agent" else say("every agent")
