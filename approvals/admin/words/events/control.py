from django.utils.safestring import SafeString

from approvals.admin.words.events.base import About, given, on
from approvals.admin.words.runs import pause_scope
from approvals.admin.words.text import code, codes, counted, listing, say
from approvals.admin.words.values import call
from approvals.contract import events as ev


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
