"""Pausing, correcting, handing on and ending a tree of runs. The run's page shows their buttons in this order."""

from functools import partial
from typing import Any

from django.db.models import F, Q
from msgspec.structs import replace
from rest_framework.exceptions import ValidationError

from approvals import access, masking
from approvals.access import Caller, Permission
from approvals.commands.base import ENDED, Command, Done, RunCommand
from approvals.commands.fields import Flag, JsonObject, Name, Plan, Seconds, Seq, Text, kept
from approvals.domain import events
from approvals.domain.context import CommandContext
from approvals.domain.control import edits, pauses, undo
from approvals.domain.records import Run
from approvals.domain.runs import lifecycle, ownership
from approvals.domain.state import State
from approvals.models.store import descendants, steps_of_tree, stored_state, subtree
from approvals.selectors.abridged import abridged
from approvals.selectors.progress import calls_among, undos_among
from approvals.text.html import counted
from approvals.text.runs import grace_of, you_paused, you_resumed


class ForcefulSerializer(Command):
    force = Flag(
        required=False,
        label="Also cut open prohibited interruptions",
        help_text="This can leave a sequence half done, such as a debit without its credit. The owner is told.",
    )


class PauseSerializer(ForcefulSerializer):
    """The fields of a pause, which are the same for a run, an agent and everything."""

    common_reasons = ("Looking into it", "Behaving unexpectedly", "Incident in progress")
    grace_seconds = Seconds(
        min_value=0,
        required=False,
        label="Seconds of grace",
        help_text="Lets a run go on to its next pause point for this long. Without it, its very next step stops.",
    )


class ResumeSerializer(Command):
    common_reasons = ("Checked, safe to go on", "The problem is fixed", "Paused by mistake")
    seq = Seq(help_text="The seq that the person saw. A newer pause is not lifted: the command is refused.")


class Pause(RunCommand, PauseSerializer):
    """Stop the very next step of a run and of those under it, including any that are opened later."""

    verb, icon = "pause", "pause"
    allowed = Permission(agents_above=True, administrators=True, safety_contact=True, former_owner=True)

    @staticmethod
    def rule(ctx: CommandContext, run: Run, **order: Any) -> None:
        pauses.pause_and_tell(ctx, run, pauses.PauseOrder(**order))

    @staticmethod
    def why_unavailable(state: State, caller: Caller, run: Run) -> str | None:
        return None if run.active else ENDED

    @classmethod
    def describe(cls, done: Done) -> str:
        return you_paused("the run", grace_of(done.record))


class Resume(RunCommand, ResumeSerializer):
    """Lift the pauses placed on a run. It is refused if one is newer than `seq`, one stands above, or it was undone."""

    verb, icon = "resume", "play"
    allowed = access.OWNERS_OR_HOLDER
    rule = staticmethod(pauses.resume_run)

    @staticmethod
    def why_unavailable(state: State, caller: Caller, run: Run) -> str | None:
        if not run.pauses:
            return "The run is not paused."
        refusal = pauses.why_not_resume(state, run)
        return refusal.detail if refusal else None

    @classmethod
    def describe(cls, done: Done) -> str:
        return you_resumed("the run", done.result)


class Edit(RunCommand):
    """Change a held run. The agent must confirm, and approvals not yet used are asked again."""

    verb, icon = "edit", "pencil"
    allowed = access.OWNERS_OR_HOLDER
    common_reasons = ("The plan was wrong", "New information", "Narrowing the task")
    success = "You edited the run. The agent must confirm before it acts."

    instruction = Text(required=False, label="Instruction for the agent")
    plan = Plan(required=False)
    context = JsonObject(required=False, validators=[kept])  # type: ignore[assignment]
    seq = Seq(required=False, help_text="The seq that the person saw. With a newer plan or context, this is refused.")

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if not data.keys() & {"plan", "context", "instruction"}:
            raise ValidationError({"instruction": "Nothing has changed. Give a plan, a context or an instruction."})
        return data

    @staticmethod
    def rule(ctx: CommandContext, run: Run, seq: int | None = None, **changes: Any) -> None:
        edited = events.RunEdited(**changes)
        plan, context = masking.restored([edited.plan, edited.context], [run.plan, run.context])
        edits.edit(ctx, run, replace(edited, plan=plan, context=context), seq)

    @staticmethod
    def why_unavailable(state: State, caller: Caller, run: Run) -> str | None:
        if run.ending:
            return ENDED
        if pauses.is_undone(state, run):
            return "What it did is undone, so it will not go on."
        return None if edits.is_editable(run) else "Only a run that is paused, asleep or waiting can be edited."


class Undo(RunCommand):
    """Queue the undo of each done step in a paused or ended tree, newest first, as steps keyed `undo:KEY`."""

    verb, icon = "undo", "arrow-uturn-left"
    allowed = Permission(kept_by_takeover=True, kept_by_takeovers_below="all")
    common_reasons = ("It should not have happened", "The task was cancelled")

    retry = Flag(required=False, label="Also try again the undos that failed or were denied")
    seq = Seq(required=False, help_text="The seq that the person saw. With a newer effect, this is refused.")
    effects = Name(required=False, help_text="The portal's page sends a digest of the effects that it listed.")

    class Meta:
        ref_name = "UndoRun"  # in the schema, where Undo is the call that reverses a step

    @staticmethod
    def rule(ctx: CommandContext, run: Run, effects: str | None = None, **order: Any) -> int:
        """Returns how many undos it added."""
        before = sum(len(one.undo_queue) for one in _undoing(ctx.state, run))
        may_resume = partial(access.may_resume, ctx.state, Caller(ctx.actor))
        undo.request_undo(ctx, run, undo.UndoOrder(seen=effects, **order), may_resume)
        return sum(len(one.undo_queue) for one in _undoing(ctx.state, run)) - before

    @staticmethod
    def why_unavailable(state: State, caller: Caller, run: Run) -> str | None:
        going = descendants(run.id).filter(Q(ending=None, stopped=False) | Q(unstopped=True), active=True)
        if refusal := undo.why_not_undo([run, *(abridged(going[:1]) if run.children else ())]):
            return refusal.detail
        steps = steps_of_tree(run)
        reversible = calls_among(steps).filter(state="done", undone=False, reversible=True)
        if (
            reversible.filter(done_seq__gt=F("run__undo_seq")).exists()
            or undo.can_overrule(state, run, partial(access.may_resume, state, caller))
            or undos_among(steps).filter(state__in=("failed", "denied")).exists()
        ):
            return None
        return "The undo is queued already." if run.undo_under_way else "It has done nothing that can still be undone."

    @classmethod
    def describe(cls, done: Done) -> str:
        added, queued = done.result, _undoing(stored_state(), done.record)
        is_held = any(one.pauses_on_undo for one in queued)
        then = "A pause holds it up." if is_held else "The agents carry it out, newest first."
        if added:
            return f"You queued the undo of {counted(added, 'effect')}. {then}"
        if queued:
            return f"You confirmed the undo that was queued already. {then}"
        return "Nothing could be queued for undoing. What cannot be undone is on the owner's list."


def _undoing(state: State, top: Run) -> list[Run]:
    return [run for run in state.runs_with_undos(top.root) if run.undo_queue and top.id in (run.id, *run.ancestors)]


class TakeOver(RunCommand, ForcefulSerializer):
    """Pause a run at once, and become its owner and the only one who may resume it."""

    verb, operation, title, icon = "takeover", "take_over_run", "Take over", "hand-raised"
    allowed = Permission(administrators=True, kept_by_takeovers_below="open")
    common_reasons = ("The owner is away", "Incident in progress")
    success = "You took the run over, and it is paused."
    rule = staticmethod(ownership.take_over)

    @staticmethod
    def why_unavailable(state: State, caller: Caller, run: Run) -> str | None:
        if held := access.kept_by_a_takeover(state, run):
            return f"{held.owner} has taken {'this run' if held.id == run.id else 'a run above this one'} over already."
        return None if run.active else ENDED


class Reassign(RunCommand):
    """Name a run's new owner."""

    verb, icon = "reassign", "user"
    allowed = Permission(administrators=True, barred_by_takeover=True)
    common_reasons = ("Handing over my shift", "They know this case")
    success = "You reassigned the run."
    rule = staticmethod(ownership.reassign)

    owner = Name(label="New owner")


class Abort(RunCommand, ForcefulSerializer):
    """End a run and those under it for good, and withdraw their approvals."""

    verb, icon = "abort", "no-symbol"
    allowed = Permission(agents_above=True, administrators=True, kept_by_takeover=True, kept_by_takeovers_below="open")
    common_reasons = ("The task is no longer needed", "Behaving unsafely", "Started by mistake")

    @staticmethod
    def rule(ctx: CommandContext, run: Run, reason: str, force: bool = False) -> bool:
        """Returns whether all that it did was to cut what an earlier end had left open."""
        lifecycle.abort(ctx, run, reason, force)
        return force and run.ending is not None

    @staticmethod
    def why_unavailable(state: State, caller: Caller, run: Run) -> str | None:
        is_over = run.ending and not subtree(run).filter(active=True).exclude(interruptions=()).exists()
        return ENDED if is_over else None

    @classmethod
    def describe(cls, done: Done) -> str:
        return "You cut the open prohibited interruptions." if done.result else "You aborted the run."
