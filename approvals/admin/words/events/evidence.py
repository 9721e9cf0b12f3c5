from django.utils.safestring import SafeString

from approvals.admin.words.events.base import About, on
from approvals.admin.words.text import code, listing, say
from approvals.admin.words.times import when
from approvals.contract import events as ev

_TAKEN = {"export": "an export of the log", "receipt": "a receipt", "report": "a report"}


def _exported(e: ev.LogExported, a: About) -> SafeString:
    chosen = [say("{} {}", name, code(value)) for name, value in e.selection.items()]
    return say("took {}{}.", _TAKEN[e.form], say(", with {}", listing(chosen)) if chosen else "")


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
on(ev.LogVerificationFailed, lambda e, a: say("found that the log does not verify: {}", e.problem))
on(ev.LogVerificationPassed, lambda e, a: say("found that the log verifies again, at a size of {}.", f"{e.size:,}"))
on(
    ev.LogKeyReplaced,
    lambda e, a: say("began to sign the log with {}, since {} was lost.", code(e.key), code(e.previous)),
)
