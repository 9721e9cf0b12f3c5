from django.utils.safestring import SafeString

from approvals.admin.words.events.base import About, given, on
from approvals.admin.words.text import code, listing, say, visible
from approvals.admin.words.times import when
from approvals.admin.words.values import brief
from approvals.contract import events as ev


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
