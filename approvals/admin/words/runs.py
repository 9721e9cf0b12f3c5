"""Where a run stands, in sentences."""

from django.utils.safestring import SafeString

from approvals.admin.words.text import code, codes, counted, joined, say, visible
from approvals.admin.words.times import relative, when
from approvals.contract.events import EscalationRaised
from approvals.contract.state import Escalation, Run

# These say that all is well, which nobody knows of a run that is lost.
HIDDEN_BY_LOSS = ("running", "waiting", "dormant")


def states(run: Run) -> list[str]:
    if not run.lost:
        return [run.status]
    return ["lost"] if run.status in HIDDEN_BY_LOSS else [run.status, "lost"]


def status_sentence(run: Run) -> SafeString:
    parts = [_status(run)]
    if run.undo_queue:
        queued = counted(len(run.undo_queue), "effect")
        parts.append(say("It is undoing {}." if run.undoing else "A pause holds up the undo of {}.", queued))
    if run.unknown:
        parts.append(say("Nobody knows whether {} took effect.", codes(run.unknown, "or")))
    if run.dormancy and run.pauses:
        parts.append(say("It is also asleep, until {} at the latest.", when(run.dormancy.wake_by)))
    if run.lost:
        silence = "has not come back from its sleep" if run.not_back and not run.dormancy else "has gone silent"
        parts.append(say("The agent {}, and is taken to be lost.", silence))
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
    if run.dormancy and run.lost:
        return say("{} went to sleep, and promised heartbeats meanwhile.", run.agent)
    if run.dormancy:
        return say("{} is asleep on purpose, until {} at the latest.", run.agent, when(run.dormancy.wake_by))
    if run.pending:
        return say("{} is waiting for a person to decide on {}.", run.agent, codes(run.pending))
    if run.leases:
        return say("{} is carrying out {}.", run.agent, codes(run.leases))
    if run.awaited:
        keys = codes(awaited.key for awaited in run.awaited)
        return say("{} is waiting for another run, which holds the once key {}.", run.agent, keys)
    if run.not_back and not run.lost:
        return say("{} has woken, and has not been in contact since.", run.agent)
    if run.released and run.open_children and not run.unblocked:
        return say("{} is waiting for its subagents.", run.agent)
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


def escalation_text(escalation: Escalation | EscalationRaised, limit: int | None = None) -> SafeString:
    """An obligation's subject is only a hash; any other is the key of a step or a sleep."""
    message = visible(escalation.message, limit)
    if escalation.subject and escalation.kind != "obligation":
        return say("About {}: {}", code(escalation.subject), message)
    return message


def pause_scope(source: str, stream: str) -> SafeString:
    """What a pause or an abort was placed on, as seen from `stream`."""
    kind, _, name = source.partition(":")
    if kind == "run":
        return say("this run" if source == stream else "a run above this one")
    return say("the agent {}", name) if kind == "agent" else say("every agent")
