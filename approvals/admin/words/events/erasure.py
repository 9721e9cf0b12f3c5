from django.utils.safestring import SafeString

from approvals.admin.words.events.base import on
from approvals.admin.words.text import code, say
from approvals.contract import events as ev


def held(subject: str) -> SafeString:
    kind, _, name = subject.partition(":")
    if kind == "portal":
        return say("every run")
    return say("the run {}", code(name)) if kind == "run" else say("the runs of {}", name)


on(ev.RunErased, lambda e, a: say("erased the data of this run of {}.", e.agent))
on(ev.LegalHoldPlaced, lambda e, a: say("placed the legal hold {} on {}.", code(a.name), held(e.subject)))
on(ev.LegalHoldLifted, lambda e, a: say("lifted the legal hold {}.", code(a.name)))
