from django.utils.safestring import SafeString

from approvals.admin.words.events.base import About, on
from approvals.admin.words.text import code, counted, say
from approvals.admin.words.times import when
from approvals.contract import events as ev


def _created(e: ev.GrantCreated, a: About) -> SafeString:
    terms = e.terms
    sentence = "made a standing grant for {} to call {} when {}, for {} until {}."
    uses = counted(terms.max_uses, "use")
    return say(sentence, terms.agent, code(terms.tool), code(terms.when), uses, when(terms.expires_at))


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
