from django.utils.safestring import SafeString

from approvals.admin.words.events.base import About, on
from approvals.admin.words.text import code, counted, listing, say, visible
from approvals.admin.words.values import brief, call
from approvals.contract import events as ev


def _proposed(e: ev.StepProposed, a: About) -> SafeString:
    if e.proposal.question:
        return say("asked “{}”", visible(e.proposal.question.prompt, 300))
    verb = "queued" if e.attempt is None else "asked to run"
    return say("{} {}, as the step {}.", verb, call(e.proposal.tool or "", e.proposal.args), code(e.key))


def _granted(e: ev.StepGranted, a: About) -> SafeString:
    grounds = [*(["approval"] if e.approval else []), *(say("the standing grant of {}", v.person) for v in e.votes)]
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
