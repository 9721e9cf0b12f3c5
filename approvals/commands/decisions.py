"""What a person answers to an approval or an escalation."""

from typing import Any

from msgspec.structs import replace
from rest_framework.exceptions import ValidationError

from approvals import access, masking
from approvals.access import Caller
from approvals.commands.base import Command, Done
from approvals.commands.fields import Choice, Json, JsonObject, Text, Totals, only_with
from approvals.commands.write import write
from approvals.domain.approvals import decisions, escalations
from approvals.domain.context import CommandContext
from approvals.domain.records import Approval, Decision, Escalation, Person, Step
from approvals.domain.refusals import Conflict, NotFound
from approvals.domain.state import State
from approvals.models.store import by_key, stored_state
from approvals.selectors import lookups, responses

# What a page or a dialog in Slack offers, by decision.
COMMON_REASONS = {
    "approve": ("Checked and correct", "Within policy", "Confirmed with the requester"),
    "deny": ("Not justified", "Against policy", "Wrong details", "Already handled"),
    "answer": ("My own judgement", "Checked the records", "Confirmed with the requester"),
}


class Decide(Command):
    """Approve, deny, steer or answer. One decision wins: its sender may repeat it, and any other is refused."""

    operation, response = "decide", responses.Approval

    decision = Choice(["approve", "deny", "steer", "answer"])
    args = JsonObject(required=False, help_text="For a steer: the whole new set.")
    instruction = Text(
        required=False, allow_null=True, help_text="For the agent. A steer with no args denies the step."
    )
    answer = Json(required=False, help_text="For an answer.")
    totals = Totals(required=False, help_text="The approval's totals, as the person saw them. Growth is refused.")

    class Meta:
        ref_name = "Decision"  # in the schema

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        kind = data["decision"]
        only_with(data, kind == "steer", "Only a steer takes new arguments.", "args")
        only_with(data, kind == "answer", "Only goes with the decision answer.", "answer")
        only_with(data, kind != "approve", "To approve with an instruction, steer with the same args.", "instruction")
        if kind == "steer" and "args" not in data and not data.get("instruction"):
            raise ValidationError({"args": "A steer needs args, an instruction or both."})
        if kind == "answer" and "answer" not in data:
            raise ValidationError({"answer": "This field is required."})
        return data

    @classmethod
    def authorise(cls, state: State, caller: Caller, target: str) -> Approval:
        return access.approval_for(state, caller, target, decide=True)

    @classmethod
    def perform(cls, caller: Caller, target: str, fields: dict[str, Any]) -> Done:
        def rule(ctx: CommandContext) -> None:
            approval = cls.authorise(ctx.state, caller, target)
            decision = Decision(**fields, via=caller.via, proof=caller.proof)
            args = decision.args and masking.restored(decision.args, approval.args)
            decisions.decide(ctx, approval, replace(decision, args=args))

        if (approval := stored_state().find(Approval, target)) is None:
            raise NotFound("approval")
        expects = [by_key(Approval, target), by_key(Person, caller.name), by_key(Step, approval.run, approval.key)]
        return Done(write(caller, rule, run_id=approval.run, expects=expects)[0].state.approval(target))

    @classmethod
    def respond(cls, done: Done) -> Any:
        return responses.approval(done.record)


class Acknowledge(Command):
    """Take an escalation off its recipients' lists. It changes nothing else."""

    operation, response = "acknowledge_escalation", Escalation
    common_reasons = ("I am looking into it", "Dealt with outside the portal", "No action needed")
    success = "The escalation is off the list."

    @classmethod
    def authorise(cls, state: State, caller: Caller, target: str) -> Escalation:
        return access.escalation_for(state, caller, target)

    @classmethod
    def perform(cls, caller: Caller, target: str, fields: dict[str, Any]) -> Done:
        def rule(ctx: CommandContext) -> None:
            escalation = cls.authorise(ctx.state, caller, target)
            entry, first = lookups.acknowledgement(escalation) or (None, None)
            if entry and first and (entry.actor, first.reason) != (caller.actor, fields["reason"]):
                raise Conflict("already_decided", f"{entry.actor.name} has already acknowledged this: {first.reason}")
            escalations.acknowledge(ctx, escalation, fields["reason"])

        run_id = cls.authorise(stored_state(), caller, target).run
        return Done(write(caller, rule, run_id=run_id)[0].state.get(Escalation, target))
