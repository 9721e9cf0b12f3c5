from django.utils.safestring import SafeString

from approvals.admin.words import rules
from approvals.admin.words.events.base import About, on
from approvals.admin.words.text import listing, say
from approvals.admin.words.values import brief
from approvals.contract import events as ev


def _steered(e: ev.ApprovalSteered, a: About) -> SafeString:
    if e.args is None:
        return say("stopped {} and gave an instruction instead.", a.step)
    return say("steered {} to {}.", a.step, brief(e.args))


on(ev.ApprovalRequested, lambda e, a: say("held {} for a decision: {}.", a.step, listing(map(rules.held_by, e.rules))))
on(ev.ApprovalVoted, lambda e, a: say("voted to approve {}, which needs more votes.", a.step))
on(ev.ApprovalApproved, lambda e, a: say("approved {}.", a.step))
on(ev.ApprovalDenied, lambda e, a: say("denied {}.", a.step))
on(ev.ApprovalSteered, _steered)
on(ev.ApprovalAnswered, lambda e, a: say("answered {} with {}.", a.step, brief(e.answer)))
on(ev.ApprovalEscalated, lambda e, a: say("escalated {}, which nobody has decided.", a.step))
on(ev.ReminderPutOff, lambda e, a: say("reminded nobody of {}, which could not run now.", a.step))
on(ev.ApprovalExpired, lambda e, a: say("denied {}, because nobody decided in time.", a.step))
on(ev.ApprovalWithdrawn, lambda e, a: say("withdrew the request for {}.", a.step))
on(ev.ApprovalVoided, lambda e, a: say("voided the approval of {}, which must be asked for again.", a.step))
on(
    ev.ApprovalCovered,
    lambda e, a: say("approved {}, by the standing grant of {}.", a.step, listing(vote.person for vote in e.votes)),
)
