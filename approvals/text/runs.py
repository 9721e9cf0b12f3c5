"""Where a run and its sleep stand, in sentences."""

from collections.abc import Collection
from datetime import datetime
from itertools import islice

from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

from approvals import models
from approvals.domain.approvals.records import ABOUT_A_STEP
from approvals.domain.context import SYSTEM
from approvals.domain.control.records import grace_end
from approvals.domain.dormancy.records import SleepType, WokenBy
from approvals.domain.events import EscalationRaised
from approvals.domain.records import Budget, Escalation, Pause, Run, Step
from approvals.selectors.abridged import abridged, steps_at
from approvals.text.html import code, codes, counted, joined, listing, say, visible
from approvals.text.times import duration, relative, when
from approvals.text.values import action

# These say that all is well, which nobody knows of a run that is lost.
HIDDEN_BY_LOSS = ("running", "waiting", "dormant")
_MOST_NAMED, _MOST_PAUSES = 3, 10


def states(run: Run) -> list[str]:
    if not run.lost:
        return [run.status]
    return ["lost"] if run.status in HIDDEN_BY_LOSS else [run.status, "lost"]


def agent_status(own: tuple[Pause, ...], of_all: tuple[Pause, ...]) -> str:
    return "active" if not (own or of_all) else "pausing" if grace_end((*own, *of_all), timezone.now()) else "paused"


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
    next_up = models.Run.objects.filter(root=run.root, active=True, undo_behind=False).exclude(undo_queue=())
    first = next(iter(abridged(next_up[:1])), None)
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


_TYPES: dict[SleepType, str] = {
    "predictive": "Predictive: it expects nothing to need it for a while",
    "consequential": "Consequential: it has acted, and waits for what follows",
    "peer_requested": "Peer-requested: another agent asked it to wait",
}
_ENDINGS: dict[WokenBy, str] = {
    "timer": "its time was up",
    "signal": "its signal came",
    "person": "a person woke it",
    "budget": "it could not begin, and a person kept the run awake",
    "end": "the run ended",
}


def sleep_type(kind: SleepType) -> str:
    return _TYPES[kind]


def sleep_ending(woken_by: WokenBy) -> str:
    return _ENDINGS[woken_by]


def amount(count: int | None, seconds: int | None) -> str:
    """Leaves out a measure that is None."""
    sleeps = [] if count is None else [counted(count, "sleep")]
    return " and ".join(sleeps if seconds is None else [*sleeps, f"{duration(seconds)} asleep"])


def budget_sentence(budget: Budget) -> str:
    limits = amount(budget.max_count, budget.max_total)
    if not limits:
        return "Its runs may sleep without limit."
    if budget.per and budget.each_run:
        return f"Each run may have {limits} in any {duration(budget.per)}."
    if budget.per:
        return f"All of its runs share {limits} in any {duration(budget.per)}."
    return f"Each run may have {limits}."


def you_paused(what: str, grace: datetime | None) -> str:
    if grace is None:
        return f"You paused {what}. No new step is granted, except to finish a prohibited interruption."
    until = f"{timezone.localtime(grace):%H:%M:%S %Z}"
    return f"You asked {what} to pause. It may go on to its next pause point until {until}."


def you_resumed(what: str, pauses: tuple[Pause, ...]) -> str:
    each = ", ".join(
        f"{'the portal' if pause.by == SYSTEM else pause.by.name} (“{pause.reason[:100]}”)"
        for pause in pauses[:_MOST_PAUSES]
    )
    more = f", and {len(pauses) - _MOST_PAUSES} more" if len(pauses) > _MOST_PAUSES else ""
    return (
        f"You resumed {what}, lifting the pause{'s' * (len(pauses) > 1)} of {each}{more}. Any placed elsewhere stands."
    )
