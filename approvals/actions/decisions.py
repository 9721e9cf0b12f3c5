"""What a person answers to an approval or an escalation."""

from msgspec.structs import replace

from approvals import access, masking
from approvals.access import Caller
from approvals.actions import lookups
from approvals.actions.write import write
from approvals.contract import decisions, escalations
from approvals.contract.refusals import Conflict, NotFound
from approvals.contract.state import Approval, Decision, Escalation, Person, Step
from approvals.contract.turn import Turn
from approvals.models.store import by_key, stored_world


def decide(caller: Caller, token: str, decision: Decision) -> Approval:
    def rule(turn: Turn) -> None:
        approval = access.approval_for(turn.world, caller, token, decide=True)
        args = decision.args and masking.restored(decision.args, approval.args)
        decisions.decide(turn, approval, replace(decision, args=args))

    if (approval := stored_world().find(Approval, token)) is None:
        raise NotFound("approval")
    expects = [by_key(Approval, token), by_key(Person, caller.name), by_key(Step, approval.run, approval.key)]
    return write(caller, rule, run_id=approval.run, expects=expects)[0].world.approval(token)


def acknowledge(caller: Caller, escalation_id: str, reason: str) -> Escalation:
    def rule(turn: Turn) -> None:
        escalation = access.escalation_for(turn.world, caller, escalation_id)
        entry, first = lookups.acknowledgement(escalation) or (None, None)
        if entry and first and (entry.actor, first.reason) != (caller.actor, reason):
            raise Conflict("already_decided", f"{entry.actor.name} has already acknowledged this: {first.reason}")
        escalations.acknowledge(turn, escalation, reason)

    run_id = access.escalation_for(stored_world(), caller, escalation_id).run
    return write(caller, rule, run_id=run_id)[0].world.get(Escalation, escalation_id)
