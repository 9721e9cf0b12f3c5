"""A sentence for each type of event. Its subject, the entry's actor, is put before it."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from django.utils.safestring import SafeString
from msgspec import UNSET

from approvals.domain import events as ev
from approvals.domain.records import Step
from approvals.domain.team.records import CAUSES
from approvals.text import rules, runs
from approvals.text.html import code, codes, counted, listing, say, visible
from approvals.text.rules import grant_scope
from approvals.text.runs import escalation_text, pause_scope
from approvals.text.times import duration, when
from approvals.text.values import brief, call


class About(NamedTuple):
    """What an event leaves unsaid: its stream, and the action of the step or approval that it names."""

    stream: str
    step: SafeString
    subject: Step | None = None

    @property
    def name(self) -> str:
        return self.stream.partition(":")[2]


E = TypeVar("E", bound=ev.Event)
SENTENCES: dict[str, Callable[[Any, About], SafeString]] = {}


def on(kind: type[E], sentence: Callable[[E, About], SafeString]) -> None:
    SENTENCES[kind.TYPE] = sentence


def given(event: ev.Event, **names: str) -> list[str]:
    return [words for field, words in names.items() if getattr(event, field) is not UNSET]


def _checkpointed(e: ev.RunCheckpointed, a: About) -> SafeString:
    saved = given(e, plan="its plan", context="its context", next="its next move", obligations="its obligations")
    return say("saved {} at the checkpoint {}.", listing(saved or ["its place"]), code(e.key))


on(ev.RunOpened, lambda e, a: say("opened the run “{}”, owned by {}.", visible(e.declared.intent, 300), e.owner))
on(ev.MemoStored, lambda e, a: say("remembered {} as {}.", brief(e.value), code(e.key)))
on(ev.RunCheckpointed, _checkpointed)
on(ev.RunReleased, lambda e, a: say("put the run down, for a worker to take when it can go on."))
on(ev.RunClaimed, lambda e, a: say("took the run up on the worker {}.", code(e.worker)))
on(ev.RunLost, lambda e, a: say("marked the run lost, having heard nothing since {}.", when(e.last_contact_at)))
on(ev.RunFound, lambda e, a: say("noted that the run is in contact again."))
on(ev.RunFinished, lambda e, a: say("finished the run as {}.", e.outcome))
on(ev.RunAborted, lambda e, a: say("aborted this run." if e.source == a.stream else "aborted it from a run above."))
on(ev.ChildOpened, lambda e, a: say("opened a run under this one."))
on(ev.ChildUnblocked, lambda e, a: say("noted that a run under this one can go on."))
on(ev.ChildEnded, lambda e, a: say("noted that a run under this one ended as {}.", e.status))


def _proposed(e: ev.StepProposed, a: About) -> SafeString:
    if e.proposal.question:
        return say("asked “{}”", visible(e.proposal.question.prompt, 300))
    verb = "queued" if e.attempt is None else "asked to run"
    return say("{} {}, as the step {}.", verb, call(e.proposal.tool or "", e.proposal.args), code(e.key))


def _granted(e: ev.StepGranted, a: About) -> SafeString:
    grounds = [*(["approval"] if e.approval else []), *(say("the standing grant of {}", v.person) for v in e.votes)]
    if e.observed and not e.rules:
        would = {"allow": "allowed", "ask": "held", "deny": "denied"}[e.would or "allow"]
        return say("was let run {}, being only observed. Policy would have {} it.", call(e.tool, e.args), would)
    return say("was cleared by {} to run {}.", listing(grounds or ["policy"]), call(e.tool, e.args))


def _counted(e: ev.StepCounted, a: About) -> SafeString:
    is_nothing = not any(tally.amount or tally.unreadable_until == tally.until for tally in e.tallies)
    return say(
        "counted {} as nothing in {}." if is_nothing else "added {} to {}.",
        a.step,
        counted(len(e.tallies), "running total"),
    )


def _reported(e: ev.StepReported, a: About) -> SafeString:
    outcomes = {
        "done": say("is done") if e.result is None else say("is done, with the result {}", brief(e.result)),
        "failed": say("failed") if e.error is None else say("failed: {}", brief(e.error)),
        "unknown": say("may or may not have taken effect"),
        "not_run": say("did not run"),
    }
    return say("reported that {} {}.", a.step, outcomes[e.outcome])


_DENIED_AGAIN = "denied {} without asking, since a person had denied the same call. {}"
_SETTLED = {"done": "it took effect", "not_run": "it did not run"}


on(ev.StepProposed, _proposed)
on(ev.StepReopened, lambda e, a: say("reopened {} for another try.", a.step))
on(ev.StepDeduplicated, lambda e, a: say("did not repeat {}: another run has that step already.", a.step))
on(ev.OnceAwaited, lambda e, a: say("must wait for another run, which holds the once key {}.", code(e.key)))
on(ev.OnceMoved, lambda e, a: say("noted that the other run's step {} has moved on.", a.step))
on(ev.StepReassessed, lambda e, a: say("found that the new configuration denies {}. {}", a.step, e.denial.reason))
on(ev.StepDenied, lambda e, a: say(_DENIED_AGAIN if e.repeats else "denied {}. {}", a.step, e.denial.reason))
on(ev.StepGranted, _granted)
on(ev.StepCounted, _counted)
on(ev.VoteVoided, lambda e, a: say("voided the vote of {} on {}, by deactivating them.", e.person, a.step))
on(ev.StepDelivered, lambda e, a: say("learnt the verdict on {}: {}.", a.step, e.verdict))
on(ev.LeaseRenewed, lambda e, a: say("is still working on {}.", a.step))
on(ev.LeaseLapsed, lambda e, a: say("had no report on {} in time, so its outcome is unknown.", a.step))
on(ev.StepReported, _reported)
on(ev.StepSettled, lambda e, a: say("settled {}: {}.", a.step, _SETTLED[e.outcome]))


_PROOFS = {"passkey": " with a passkey", "totp": " with an authenticator code", None: ""}


def _how(e: ev.ApprovalVoted | ev.ApprovalApproved | ev.ApprovalDenied | ev.ApprovalAnswered) -> str:
    return {"slack": " in Slack", "group": " as one of a group", None: ""}[e.via] + _PROOFS[getattr(e, "proof", None)]


def _steered(e: ev.ApprovalSteered, a: About) -> SafeString:
    if e.args is None:
        return say("stopped {} and gave an instruction instead.", a.step)
    return say("steered {}{} to {}.", a.step, _PROOFS[e.proof], brief(e.args))


on(ev.ApprovalRequested, lambda e, a: say("held {} for a decision: {}.", a.step, listing(map(rules.held_by, e.rules))))
on(
    ev.ApprovalVoted,
    lambda e, a: say(
        "{} {}{}, which needs more votes.", "confirmed their own" if e.confirms else "voted to approve", a.step, _how(e)
    ),
)
on(
    ev.ApprovalApproved,
    lambda e, a: say("{} {}{}.", "confirmed their own" if e.confirms else "approved", a.step, _how(e)),
)
on(ev.ApprovalDenied, lambda e, a: say("denied {}{}.", a.step, _how(e)))
on(ev.ApprovalSteered, _steered)
on(ev.ApprovalAnswered, lambda e, a: say("answered {}{} with {}.", a.step, _how(e), brief(e.answer)))
on(ev.ApprovalEscalated, lambda e, a: say("escalated {}, which nobody has decided.", a.step))
on(ev.ReminderPutOff, lambda e, a: say("reminded nobody of {}, which could not run now.", a.step))
on(ev.ApprovalExpired, lambda e, a: say("denied {}, because nobody decided in time.", a.step))
on(ev.ApprovalWithdrawn, lambda e, a: say("withdrew the request for {}.", a.step))
on(ev.ApprovalVoided, lambda e, a: say("voided the approval of {}, which must be asked for again.", a.step))
on(
    ev.ApprovalCovered,
    lambda e, a: say("approved {}, by the standing grant of {}.", a.step, listing(vote.person for vote in e.votes)),
)


def _created(e: ev.GrantCreated, a: About) -> SafeString:
    terms = e.terms
    sentence = "made a standing grant for {} to call {}{} when {}, for {} until {}."
    uses = counted(terms.max_uses, "use")
    return say(
        sentence, terms.agent, code(terms.tool), grant_scope(terms), code(terms.when), uses, when(terms.expires_at)
    )


on(ev.GrantCreated, _created)
on(ev.GrantUsed, lambda e, a: say("counted use {} of the standing grant {}.", e.use, code(a.name[:8])))
on(ev.GrantRevoked, lambda e, a: say("revoked the standing grant {}.", code(a.name[:8])))
on(
    ev.GrantReserved,
    lambda e, a: say(
        "kept uses of the standing grant {} for {}.", code(a.name[:8]), counted(len(e.approvals), "waiting request")
    ),
)
on(
    ev.GrantErased,
    lambda e, a: say("erased the standing grant {}, with the run that it was made from.", code(a.name[:8])),
)


def _escalated(e: ev.EscalationRaised, a: About) -> SafeString:
    return say("told {}. {}", listing(e.recipients or ["nobody"]), escalation_text(e, a.subject))


def _notified(e: ev.NotificationQueued | ev.NotificationSkipped) -> SafeString:
    people = listing([*e.recipients, *(say("{} (standing in)", name) for name in e.stand_ins)] or ["nobody"])
    return say("the {} for {}", "request" if e.about == "approval" else "escalation", people)


def _queued(e: ev.NotificationQueued, a: About) -> SafeString:
    return say("queued word of {}, to {}.", _notified(e), counted(len(e.destinations), "destination"))


on(ev.EscalationRaised, _escalated)
on(ev.EscalationAcknowledged, lambda e, a: say("acknowledged an escalation."))
on(ev.EscalationResolved, lambda e, a: say("closed an escalation that no longer needs anyone."))
on(ev.NotificationQueued, _queued)
on(
    ev.NotificationSkipped,
    lambda e, a: say("had nowhere to send word of {}, so only the portal shows it.", _notified(e)),
)


def _edited(e: ev.RunEdited, a: About) -> SafeString:
    changed = given(e, plan="the plan", context="the context")
    return say("edited {}.", listing(changed)) if changed else say("gave the agent an instruction.")


def _rechecked(e: ev.RunRechecked, a: About) -> SafeString:
    if failed := [name for name, works in e.credentials.items() if not works]:
        return say("found that these credentials no longer work: {}.", codes(failed))
    confirmed = [say("the credential {}", code(name)) for name in e.credentials]
    return say("confirmed {}.", listing([*confirmed, *([counted(len(e.edits), "edit")] if e.edits else [])]))


def _undo_requested(e: ev.UndoRequested, a: About) -> SafeString:
    left = say(" {} cannot be undone.", codes(e.irreversible)) if e.irreversible else ""
    if not e.queue:
        return say("asked for an undo, and this run itself had nothing to reverse.{}", left)
    return say("asked to undo {}, newest first.{}", counted(len(e.queue), "effect"), left)


def _delivered(e: ev.PauseDelivered, a: About) -> SafeString:
    if e.before is None:
        return say("learnt of the pause.")
    tool = e.before.get("tool")
    return say("learnt of the pause before {}.", call(tool, e.before["args"]) if tool else "asking a question")


_CLOSED = {
    "completed": "all of its steps are done",
    "never_started": "its first step did not run",
    "failed": "one of its steps failed",
    "denied": "its next step was denied",
    "unknown": "the outcome of one of its steps is unknown",
    "timed_out": "its time ran out",
    "forced": "it was cut by force",
}


on(ev.PauseRequested, lambda e, a: say("asked {} to pause.", pause_scope(e.source, a.stream)))
on(ev.PauseDelivered, _delivered)
on(ev.RunStopped, lambda e, a: say("noted that this run has stopped, while a run under it has not."))
on(ev.RunPaused, lambda e, a: say("froze the run: it has stopped, and so has everything under it."))
on(ev.RunResumed, lambda e, a: say("lifted the pause on {}.", pause_scope(e.source, a.stream)))
on(ev.RunEdited, _edited)
on(ev.RunRechecked, _rechecked)
on(ev.RunReassigned, lambda e, a: say("made {} the owner.", e.owner))
on(ev.RunTakenOver, lambda e, a: say("took the run over."))
on(ev.InterruptionOpened, lambda e, a: say("opened the prohibited interruption “{}” at {}.", e.name, a.step))
on(ev.InterruptionAdvanced, lambda e, a: say("noted that “{}” has got as far as {}.", e.name, code(e.keys[-1])))
on(ev.InterruptionClosed, lambda e, a: say("closed the prohibited interruption “{}”: {}.", e.name, _CLOSED[e.how]))
on(ev.UndoRequested, _undo_requested)
on(
    ev.UndoOrdered,
    lambda e, a: say(
        "had this run's undo wait for that of a newer effect." if e.behind else "let this run's undo go next."
    ),
)
on(
    ev.UndoBelow,
    lambda e, a: say("noted that {} queued under this run.", "undos are" if e.queued else "no more undos are"),
)


def _sleep_requested(e: ev.SleepRequested, a: About) -> SafeString:
    sentence = "asked for the sleep {}, of at most {}: “{}”"
    return say(sentence, code(e.key), duration(e.terms.max_seconds), visible(e.terms.reason, 300))


def _refused(e: ev.SleepEscalated, a: About) -> SafeString:
    if e.objection:
        return say("refused the sleep {}. {}", code(e.key), e.objection)
    return say("refused the sleep {}, which the dormancy budget does not cover.", code(e.key))


def _sleep_ended(e: ev.SleepEnded, a: About) -> SafeString:
    if e.woken_by == "person":
        return say("woke the run from the sleep {}.", code(e.key))
    return say("ended the sleep {}: {}.", code(e.key), runs.sleep_ending(e.woken_by))


def _signalled(e: ev.SignalReceived, a: About) -> SafeString:
    return say("sent the signal {}{}.", code(e.name), "" if e.data is None else say(", with {}", brief(e.data)))


def _extended(e: ev.BudgetExtended, a: About) -> SafeString:
    return say("extended this run's dormancy budget by {}.", runs.amount(e.count or None, e.seconds or None))


on(ev.SleepRequested, _sleep_requested)
on(ev.SleepStarted, lambda e, a: say("began the sleep {}, until {} at the latest.", code(e.key), when(e.wake_by)))
on(ev.SleepEscalated, _refused)
on(ev.SleepDelivered, lambda e, a: say("learnt that the sleep {} is over, and took the run up again.", code(e.key)))
on(ev.SleepEnded, _sleep_ended)
on(ev.SignalReceived, _signalled)
on(ev.BudgetExtended, _extended)


def _configured_person(e: ev.PersonConfigured, a: About) -> SafeString:
    if not e.settings.active:
        return say("deactivated {}.", a.name)
    notify, away = e.settings.notify, e.settings.away
    told = say(" Notified by {}.", listing(destination.label for destination in notify)) if notify else ""
    gone = say(" Away until {}, with {} as stand-in.", when(away.until), away.stand_in) if away else ""
    groups = say(", in the groups {}", listing(e.settings.groups)) if e.settings.groups else ""
    roles = say("as {}", listing(e.settings.roles)) if e.settings.roles else "with no role"
    return say("configured {} {}{}.{}{}", a.name, roles, groups, told, gone)


def _configured_audit(e: ev.AuditConfigured, a: About) -> SafeString:
    settings = e.settings
    return say(
        "had checkpoints sent every {} to {}, the log verified every {}, and ended runs kept for {}.",
        duration(settings.checkpoint_every),
        listing([destination.label for destination in settings.notify] or ["nowhere"]),
        duration(settings.verify_every),
        duration(settings.retention) if settings.retention else "ever",
    )


on(ev.PersonConfigured, _configured_person)
on(
    ev.EmailChanged,
    lambda e, a: say("changed the address of {} from {} to {}.", a.name, e.before or "none", e.after or "none"),
)
on(
    ev.AgentConfigured,
    lambda e, a: say(
        "configured the agent {}, at policy version {}{}.",
        a.name,
        e.policy_version,
        ", to be only observed" * (e.settings.mode == "observe"),
    ),
)
on(ev.TokenCreated, lambda e, a: say("created a {} token for {}.", e.scope, e.agent or e.person))
on(ev.TokenRevoked, lambda e, a: say("revoked the token {}.", code(a.name)))
on(ev.AgentPaused, lambda e, a: say("paused the agent {}.", a.name))
on(ev.AgentResumed, lambda e, a: say("resumed the agent {}.", a.name))
on(ev.GapOpened, lambda e, a: say("noted that what {} did lately is forgotten, and must be reconciled.", a.name))
on(ev.AgentRetired, lambda e, a: say("retired the agent {}.", a.name))
on(ev.AgentReinstated, lambda e, a: say("brought the agent {} back.", a.name))
on(ev.GapReconciled, lambda e, a: say("reconciled what {} did after the backup.", a.name))
on(
    ev.TotalsIncomplete,
    lambda e, a: say("noted that a new total of {} lacks erased steps, and asks until they leave its window.", a.name),
)
on(ev.PortalPaused, lambda e, a: say("paused every agent."))
on(ev.PortalResumed, lambda e, a: say("lifted the pause on every agent."))
on(ev.AuditConfigured, _configured_audit)
on(
    ev.TokenRotated,
    lambda e, a: say("replaced the token {} with {}, from {}.", code(a.name), code(e.successor), when(e.expires_at)),
)


_METHODS = {
    "password": "with a password",
    "sso": "through single sign-on",
    "link": "with a one-time link",
    "passkey": "with a passkey",
}
_FACTORS = {
    None: "",
    "totp": " and an authenticator app",
    "recovery_code": " and a recovery code",
    "passkey": " and a passkey",
}
_REFUSED = {"password": "a password", "sso": "a single sign-on", "second_factor": "a second factor"}
_PASSWORDS = {
    "invitation": "set the first password of {}, with an invitation.",
    "reset": "reset the password of {}, with an emailed link.",
    "changed": "changed the password of {}.",
    "assigned": "set the password of {}.",
}
_LINKED = {"created": "as a new person", "verified_email": "by their verified email", "invitation": "by an invitation"}


def _signed_in(e: ev.PersonSignedIn, a: About) -> SafeString:
    return say("signed in {}{}, from {}.", _METHODS[e.method], _FACTORS[e.second_factor], code(e.ip_address))


def _linked(e: ev.SsoLinked, a: About) -> SafeString:
    return say("linked {} to {} at {}, {}.", a.name, code(e.subject), code(e.issuer), _LINKED[e.how])


on(ev.PersonSignedIn, _signed_in)
on(
    ev.PersonSignInFailed,
    lambda e, a: say("refused {} for {}, from {}.", _REFUSED[e.factor], a.name, code(e.ip_address)),
)
on(ev.PersonSignedOut, lambda e, a: say("signed out, from {}.", code(e.ip_address)))
on(ev.PersonInvited, lambda e, a: say("invited {}, with a link that works until {}.", a.name, when(e.expires_at)))
on(
    ev.PasswordResetRequested,
    lambda e, a: say("was asked from {} to reset the password of {}.", code(e.ip_address), a.name),
)
on(ev.PasswordSet, lambda e, a: say(_PASSWORDS[e.how], a.name))
on(ev.TotpAdded, lambda e, a: say("added an authenticator app."))
on(ev.TotpRemoved, lambda e, a: say("removed the authenticator app of {}.", a.name))
on(ev.PasskeyAdded, lambda e, a: say("added the passkey “{}”.", e.name))
on(ev.PasskeyRenamed, lambda e, a: say("renamed the passkey “{}” to “{}”.", e.before, e.after))
on(ev.PasskeyRemoved, lambda e, a: say("removed the passkey “{}” of {}.", e.name, a.name))
on(
    ev.VotesHeld,
    lambda e, a: say("made the weightier votes of {} wait until {}: {}.", a.name, when(e.until), CAUSES[e.cause]),
)
on(ev.VotesReleased, lambda e, a: say("confirmed that {} holds their account, so their votes no longer wait.", a.name))
on(ev.RecoveryCodesReplaced, lambda e, a: say("replaced their recovery codes."))
on(ev.SsoLinked, _linked)
on(ev.SlackLinked, lambda e, a: say("linked their Slack account, {}.", code(e.account)))
on(ev.SlackUnlinked, lambda e, a: say("unlinked the Slack account of {}.", a.name))
on(ev.PreferencesSet, lambda e, a: say("chose how they are notified."))
on(ev.CredentialsCleared, lambda e, a: say("removed everything that {} signed in with.", a.name))
on(
    ev.CredentialsRevealed,
    lambda e, a: say("revealed the credentials of the run {}, at {}.", code(e.run), code(e.page)),
)


def held(subject: str) -> SafeString:
    kind, _, name = subject.partition(":")
    if kind == "portal":
        return say("every run")
    return say("the run {}", code(name)) if kind == "run" else say("the runs of {}", name)


on(ev.RunErased, lambda e, a: say("erased the data of this run of {}.", e.agent))
on(ev.LegalHoldPlaced, lambda e, a: say("placed the legal hold {} on {}.", code(a.name), held(e.subject)))
on(ev.LegalHoldLifted, lambda e, a: say("lifted the legal hold {}.", code(a.name)))


_TAKEN = {"export": "an export of the log", "receipt": "a receipt", "report": "a report", "pack": "a period pack"}


def _exported(e: ev.LogExported, a: About) -> SafeString:
    chosen = [say("{} {}", name, code(value)) for name, value in e.selection.items()]
    return say("took {}{}.", _TAKEN[e.form], say(", with {}", listing(chosen)) if chosen else "")


def _rotated_key(e: ev.LogKeyRotated, a: About) -> SafeString:
    leak = "" if e.leaked_after is None else f", and declared the old one leaked after {e.leaked_after:,} entries"
    return say("rotated the log's key to {}{}: {}", code(e.key), leak, e.reason)


def _restored(e: ev.PortalRestored, a: About) -> SafeString:
    lost = "It had stopped by then, the operator said." if e.moved else "Whatever came after those is forgotten."
    backup = say("a backup of {}, which held {} entries", when(e.backed_up_at), f"{e.entries:,}")
    return say("{} the portal from {}. {}", "moved" if e.moved else "restored", backup, lost)


def _rolled_back(e: ev.PortalRolledBack, a: About) -> SafeString:
    proof = "an agent had seen a grant" if e.shown_by == "agent" else "a kept checkpoint has entries"
    return say("found that it runs on an earlier copy of its data: {} that the log lacks.", proof)


on(ev.PortalRestored, _restored)
on(ev.PortalRolledBack, _rolled_back)
on(ev.LogExported, _exported)
on(ev.LogKeyRotated, _rotated_key)
on(ev.LogVerificationFailed, lambda e, a: say("found that the log does not verify: {}", e.problem))
on(ev.LogVerificationPassed, lambda e, a: say("found that the log verifies again, at a size of {}.", f"{e.size:,}"))
on(
    ev.LogKeyReplaced,
    lambda e, a: say("began to sign the log with {}, since {} was lost.", code(e.key), code(e.previous)),
)
