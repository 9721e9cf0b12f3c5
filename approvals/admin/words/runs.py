"""Where a run stands, in sentences."""

from collections.abc import Collection
from datetime import datetime
from itertools import islice

from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

from approvals import models
from approvals.admin.queries.abridged import abridged
from approvals.admin.queries.subjects import steps_at
from approvals.admin.words.text import code, codes, counted, joined, listing, say, visible
from approvals.admin.words.times import relative, when
from approvals.admin.words.values import action
from approvals.contract.events import EscalationRaised
from approvals.contract.state import Escalation, Run, Step
from approvals.contract.state.escalations import ABOUT_A_STEP
from approvals.contract.state.pauses import grace_end

# These say that all is well, which nobody knows of a run that is lost.
HIDDEN_BY_LOSS = ("running", "waiting", "dormant")
_MOST_NAMED = 3


def states(run: Run) -> list[str]:
    if not run.lost:
        return [run.status]
    return ["lost"] if run.status in HIDDEN_BY_LOSS else [run.status, "lost"]


def status_sentence(run: Run) -> SafeString:
    parts = [_status(run)]
    if run.undo_under_way:
        parts.append(_undo(run))
    if run.unknown:
        parts.append(say("Nobody knows whether {} took effect.", actions(run, run.unknown, "or")))
    if run.dormancy and run.pauses:
        parts.append(say("It is also asleep, until {} at the latest.", when(run.dormancy.wake_by)))
    if run.lost:
        silence = "has not come back from its sleep" if run.not_back and not run.dormancy else "has gone silent"
        parts.append(say("The agent {}, and is taken to be lost.", silence))
    if run.unconfirmed_edits and not run.ending:
        parts.append(say("The agent must confirm a person's edit before it acts again."))
    return joined(parts)


def actions(run: Run, keys: Collection[str], last: str = "and") -> SafeString:
    """The run's steps with these keys, each as its tool and main arguments."""
    places = [(run.id, key) for key in islice(keys, _MOST_NAMED)]
    steps = steps_at(places)
    named: list[object] = [action(steps[place]) if place in steps else code(place[1]) for place in places]
    return listing([*named, f"{len(keys) - len(named)} more"] if len(keys) > len(named) else named, last)


def grace_of(run: Run) -> datetime | None:
    """Until when it, or a run under it, may still act despite its pauses."""
    may_act = (run.declared.pause_points and not (run.stopped or run.told_to_stop)) or run.open_children
    return grace_end(run.pauses, timezone.now()) if may_act and not run.frozen_seq else None


def _undo(run: Run) -> SafeString:
    queued = counted(len(run.undo_queue), "effect") + " of its own" * run.undo_below
    if run.undo_queue and run.pauses_on_undo:
        return say("A pause holds up the undo of {}.", queued)
    if run.undoing:
        return say("It is undoing {}.", queued)
    own = say("It will undo {} once the newer ones in its tree are undone.", queued) if run.undo_queue else None
    turn = models.Run.objects.filter(root=run.root, active=True, undo_behind=False).exclude(undo_queue=())
    first = next(iter(abridged(turn[:1])), None)
    if first and first.pauses_on_undo:
        pause = first.pauses_on_undo[0]
        where = (
            say("a run of {}", first.agent) if pause.source == first.stream else pause_scope(pause.source, run.stream)
        )
        held = say("The pause that {} placed on {} holds up the next undo in its tree.", pause.by.name, where)
        return joined(filter(None, [own, held]))
    return own or say("Runs under it have effects yet to undo.")


def _status(run: Run) -> SafeString:
    if run.ending and run.ended_at:
        verb = {"completed": "completed this run", "failed": "failed at this run", "aborted": "was aborted"}
        still = " Something that it started is still in flight." if run.in_flight else ""
        return say("{} {} on {}.{}", run.agent, verb[run.ending], when(run.ended_at), still)
    if run.status == "paused":
        until = "" if run.undo_seq else ", and will go no further until a person resumes it"
        return say("{} is paused{}.", run.agent, until)
    if run.status == "pausing":
        late = "a run below it has not stopped yet" if run.stopped else "has not stopped yet"
        return say("{} was asked to pause, and {}.", run.agent, late)
    if run.dormancy and run.lost:
        return say("{} went to sleep, and promised heartbeats meanwhile.", run.agent)
    if run.dormancy:
        return say("{} is asleep on purpose, until {} at the latest.", run.agent, when(run.dormancy.wake_by))
    if run.pending:
        return say("{} is waiting for a person to decide on {}.", run.agent, actions(run, run.pending))
    if run.leases:
        return say("{} is carrying out {}.", run.agent, actions(run, run.leases))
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
    reasons = [say("In flight: {}.", actions(run, run.leases))] if run.leases else []
    for opened in run.interruptions:
        left = say("{} may still go", codes(opened.remaining)) if opened.remaining else "its last step has not reported"
        sentence = "The prohibited interruption “{}” is open: {}. It times out {}."
        reasons.append(say(sentence, opened.name, left, relative(opened.expires_at)))
    if not reasons:
        at = "pause point" if grace_of(run) and run.declared.pause_points else "step"
        reasons.append(say("It has not been told yet: it learns at its next {} or heartbeat.", mark_safe(at)))
    return joined(reasons)


def escalation_text(
    escalation: Escalation | EscalationRaised, step: Step | None, limit: int | None = None
) -> SafeString:
    """An obligation's subject is only a hash; any other is the key of a sleep, or of `step`."""
    message = visible(escalation.message, limit)
    if step and escalation.kind in ABOUT_A_STEP:
        return say("About {}: {}", action(step), message)
    if escalation.subject and escalation.kind != "obligation":
        return say("About {}: {}", code(escalation.subject), message)
    return message


def pause_scope(source: str, stream: str) -> SafeString:
    """What a pause or an abort was placed on, as seen from `stream`."""
    kind, _, name = source.partition(":")
    if kind == "run":
        return say("this run" if source == stream else "a run above this one")
    return say("the agent {}", name) if kind == "agent" else say("every agent")
