from django.utils.safestring import SafeString

from approvals.admin.words.events.base import About, on
from approvals.admin.words.runs import escalation_text
from approvals.admin.words.text import counted, listing, say
from approvals.contract import events as ev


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
