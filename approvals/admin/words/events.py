"""A sentence for each type of event. Its subject, the entry's actor, is put before it."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from django.utils.safestring import SafeString
from msgspec import UNSET

from approvals.admin.words import rules, sleeps
from approvals.admin.words.runs import escalation_text, pause_scope
from approvals.admin.words.text import code, codes, counted, listing, say, visible
from approvals.admin.words.times import duration, when
from approvals.admin.words.values import brief, call
from approvals.contract import events as ev


class About(NamedTuple):
    """What an event leaves unsaid: its stream, and the step of the approval that it names."""

    stream: str
    step: SafeString

    @property
    def name(self) -> str:
        return self.stream.partition(":")[2]


E = TypeVar("E", bound=ev.Event)
SENTENCES: dict[str, Callable[[Any, About], SafeString]] = {}


def _on(kind: type[E], sentence: Callable[[E, About], SafeString]) -> None:
    SENTENCES[kind.TYPE] = sentence


def _given(event: ev.Event, **names: str) -> list[str]:
    return [words for field, words in names.items() if getattr(event, field) is not UNSET]


def _configured_person(e: ev.PersonConfigured, a: About) -> SafeString:
    if not e.settings.active:
        return say("deactivated {}.", a.name)
    notify, away = e.settings.notify, e.settings.away
    told = say(" Notified by {}.", listing(destination.label for destination in notify)) if notify else ""
    gone = say(" Away until {}, with {} as delegate.", when(away.until), away.delegate) if away else ""
    return say("configured {}, with the roles {}.{}{}", a.name, listing(e.settings.roles), told, gone)


def _checkpointed(e: ev.RunCheckpointed, a: About) -> SafeString:
    saved = _given(e, plan="its plan", context="its context", next="its next move", obligations="its obligations")
    return say("saved {} at the checkpoint {}.", listing(saved or ["its place"]), code(e.key))


def _proposed(e: ev.StepProposed, a: About) -> SafeString:
    if e.proposal.question:
        return say("asked “{}”", visible(e.proposal.question.prompt, 300))
    verb = "queued" if e.attempt is None else "asked to run"
    return say("{} {}, as the step {}.", verb, call(e.proposal.tool or "", e.proposal.args), code(e.key))


def _reported(e: ev.StepReported, a: About) -> SafeString:
    outcomes = {
        "done": say("is done") if e.result is None else say("is done, with the result {}", brief(e.result)),
        "failed": say("failed") if e.error is None else say("failed: {}", brief(e.error)),
        "unknown": say("may or may not have taken effect"),
        "not_run": say("did not run"),
    }
    return say("reported that {} {}.", code(e.key), outcomes[e.outcome])


def _steered(e: ev.ApprovalSteered, a: About) -> SafeString:
    if e.args is None:
        return say("stopped {} and gave an instruction instead.", a.step)
    return say("steered {} to {}.", a.step, brief(e.args))


def _edited(e: ev.RunEdited, a: About) -> SafeString:
    changed = _given(e, plan="the plan", context="the context")
    return say("edited {}.", listing(changed)) if changed else say("gave the agent an instruction.")


def _rechecked(e: ev.RunRechecked, a: About) -> SafeString:
    if failed := [name for name, works in e.credentials.items() if not works]:
        return say("found that these credentials no longer work: {}.", codes(failed))
    confirmed = [say("the credential {}", code(name)) for name in e.credentials]
    return say("confirmed {}.", listing([*confirmed, *([counted(len(e.edits), "edit")] if e.edits else [])]))


def _undo_requested(e: ev.UndoRequested, a: About) -> SafeString:
    left = say(" {} cannot be undone.", codes(e.irreversible)) if e.irreversible else ""
    return say("asked to undo {}, newest first.{}", counted(len(e.queue), "effect"), left)


def _escalated(e: ev.EscalationRaised, a: About) -> SafeString:
    return say("told {}: {}", listing(e.recipients or ["nobody"]), escalation_text(e))


def _notified(e: ev.NotificationQueued | ev.NobodyToNotify) -> SafeString:
    people = listing([*e.people, *(say("{} (standing in)", name) for name in e.stand_ins)] or ["nobody"])
    return say("the {} for {}", "request" if e.about == "approval" else "escalation", people)


def _queued(e: ev.NotificationQueued, a: About) -> SafeString:
    return say("queued word of {}, to {}.", _notified(e), counted(len(e.destinations), "destination"))


def _sleep_requested(e: ev.SleepRequested, a: About) -> SafeString:
    sentence = "asked for the sleep {}, of at most {}: “{}”"
    return say(sentence, code(e.key), duration(e.terms.max_seconds), visible(e.terms.reason, 300))


def _sleep_ended(e: ev.SleepEnded, a: About) -> SafeString:
    if e.woken_by == "person":
        return say("woke the run from the sleep {}.", code(e.key))
    return say("ended the sleep {}: {}.", code(e.key), sleeps.sleep_ending(e.woken_by))


def _signalled(e: ev.SignalReceived, a: About) -> SafeString:
    return say("sent the signal {}{}.", code(e.name), "" if e.data is None else say(", with {}", brief(e.data)))


def _extended(e: ev.BudgetExtended, a: About) -> SafeString:
    return say("extended this run's dormancy budget by {}.", sleeps.amount(e.count or None, e.seconds or None))


_CLOSED = {
    "completed": "all of its steps are done",
    "never_started": "its first step did not run",
    "failed": "one of its steps failed",
    "denied": "its next step was denied",
    "unknown": "the outcome of one of its steps is unknown",
    "timed_out": "its time ran out",
    "forced": "it was cut by force",
}
_SETTLED = {"done": "it took effect", "not_run": "it did not run"}

_on(ev.PersonConfigured, _configured_person)
_on(ev.AgentConfigured, lambda e, a: say("configured the agent {}, at policy version {}.", a.name, e.policy_version))
_on(ev.TokenCreated, lambda e, a: say("created a {} token for {}.", e.scope, e.agent or e.person))
_on(ev.TokenRevoked, lambda e, a: say("revoked the token {}.", code(a.name)))
_on(ev.AgentPaused, lambda e, a: say("paused the agent {}.", a.name))
_on(ev.AgentResumed, lambda e, a: say("resumed the agent {}.", a.name))
_on(ev.PortalPaused, lambda e, a: say("paused every agent."))
_on(ev.PortalResumed, lambda e, a: say("lifted the pause on every agent."))

_on(ev.RunOpened, lambda e, a: say("opened the run “{}”, owned by {}.", visible(e.declared.intent, 300), e.owner))
_on(ev.MemoStored, lambda e, a: say("remembered {} as {}.", brief(e.value), code(e.key)))
_on(ev.RunCheckpointed, _checkpointed)
_on(ev.RunReleased, lambda e, a: say("put the run down, for a worker to take when it can go on."))
_on(ev.RunClaimed, lambda e, a: say("took the run up on the worker {}.", code(e.worker)))
_on(ev.RunLost, lambda e, a: say("marked the run lost, having heard nothing since {}.", when(e.last_contact_at)))
_on(ev.RunFound, lambda e, a: say("noted that the run is in contact again."))
_on(ev.RunFinished, lambda e, a: say("finished the run as {}.", e.outcome))
_on(ev.RunAborted, lambda e, a: say("aborted this run." if e.source == a.stream else "aborted it from a run above."))
_on(ev.ChildOpened, lambda e, a: say("opened a run under this one."))
_on(ev.ChildUnblocked, lambda e, a: say("noted that a run under this one can go on."))
_on(ev.ChildEnded, lambda e, a: say("noted that a run under this one ended as {}.", e.status))

_on(ev.StepProposed, _proposed)
_on(ev.StepReopened, lambda e, a: say("reopened {} for another try.", code(e.key)))
_on(ev.StepDeduplicated, lambda e, a: say("did not repeat {}: another run has that step already.", code(e.key)))
_on(ev.OnceAwaited, lambda e, a: say("must wait for another run, which holds the once key {}.", code(e.key)))
_on(ev.OnceMoved, lambda e, a: say("noted that the other run's step {} has moved on.", code(e.key)))
_on(ev.StepReassessed, lambda e, a: say("found that the new configuration denies {}. {}", code(e.key), e.denial))
_on(ev.StepDenied, lambda e, a: say("denied {}. {}", code(e.key), e.denial.reason))
_on(
    ev.StepGranted,
    lambda e, a: say("was cleared by {} to run {}.", "approval" if e.approval else "policy", call(e.tool, e.args)),
)
_on(ev.StepNewsDelivered, lambda e, a: say("learnt the verdict on {}: {}.", code(e.key), e.verdict))
_on(ev.LeaseRenewed, lambda e, a: say("is still working on {}.", code(e.key)))
_on(ev.LeaseLapsed, lambda e, a: say("had no report on {} in time, so its outcome is unknown.", code(e.key)))
_on(ev.StepReported, _reported)
_on(ev.StepSettled, lambda e, a: say("settled {}: {}.", code(e.key), _SETTLED[e.outcome]))

_on(ev.ApprovalRequested, lambda e, a: say("held {} for a decision: {}.", a.step, listing(map(rules.held_by, e.rules))))
_on(ev.ApprovalVoted, lambda e, a: say("voted to approve {}, which needs more votes.", a.step))
_on(ev.ApprovalApproved, lambda e, a: say("approved {}.", a.step))
_on(ev.ApprovalDenied, lambda e, a: say("denied {}.", a.step))
_on(ev.ApprovalSteered, _steered)
_on(ev.ApprovalAnswered, lambda e, a: say("answered {} with {}.", a.step, brief(e.answer)))
_on(ev.ApprovalEscalated, lambda e, a: say("escalated {}, which nobody has decided.", a.step))
_on(ev.ApprovalExpired, lambda e, a: say("denied {}, because nobody decided in time.", a.step))
_on(ev.ApprovalWithdrawn, lambda e, a: say("withdrew the request for {}.", a.step))

_on(ev.PauseRequested, lambda e, a: say("asked {} to pause.", pause_scope(e.source, a.stream)))
_on(
    ev.PauseDelivered,
    lambda e, a: say("learnt of the pause{}.", say(" before {}", code(e.before["key"])) if e.before else ""),
)
_on(ev.RunStopped, lambda e, a: say("noted that this run has stopped, while a run under it has not."))
_on(ev.RunPaused, lambda e, a: say("froze the run: it has stopped, and so has everything under it."))
_on(ev.RunResumed, lambda e, a: say("lifted the pause on {}.", pause_scope(e.source, a.stream)))
_on(ev.RunEdited, _edited)
_on(ev.RunRechecked, _rechecked)
_on(ev.RunReassigned, lambda e, a: say("made {} the owner.", e.owner))
_on(ev.RunTakenOver, lambda e, a: say("took the run over."))
_on(ev.InterruptionOpened, lambda e, a: say("opened the prohibited interruption “{}” at {}.", e.name, code(e.first)))
_on(ev.InterruptionAdvanced, lambda e, a: say("noted that “{}” has got as far as {}.", e.name, code(e.keys[-1])))
_on(ev.InterruptionClosed, lambda e, a: say("closed the prohibited interruption “{}”: {}.", e.name, _CLOSED[e.how]))
_on(ev.UndoRequested, _undo_requested)
_on(ev.EscalationRaised, _escalated)
_on(ev.EscalationAcknowledged, lambda e, a: say("acknowledged an escalation."))
_on(ev.EscalationResolved, lambda e, a: say("closed an escalation that no longer needs anyone."))
_on(ev.NotificationQueued, _queued)
_on(ev.NobodyToNotify, lambda e, a: say("had nowhere to send word of {}, so only the portal shows it.", _notified(e)))

_on(ev.SleepRequested, _sleep_requested)
_on(ev.SleepStarted, lambda e, a: say("began the sleep {}, until {} at the latest.", code(e.key), when(e.wake_by)))
_on(ev.SleepRefused, lambda e, a: say("refused the sleep {}, which the dormancy budget does not cover.", code(e.key)))
_on(ev.WakingDelivered, lambda e, a: say("learnt that the sleep {} is over, and took the run up again.", code(e.key)))
_on(ev.SleepEnded, _sleep_ended)
_on(ev.SignalReceived, _signalled)
_on(ev.BudgetExtended, _extended)
