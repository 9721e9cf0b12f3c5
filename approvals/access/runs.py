"""One run, or one of its approvals or escalations, against the state that a command has locked."""

from dataclasses import replace
from typing import Literal

from approvals import models
from approvals.access.callers import Caller, is_administrator, person_of, reads_all, refuse, why_not_write
from approvals.contract import authority
from approvals.contract.policy import GROUP_PREFIX
from approvals.contract.refusals import Forbidden, NotFound
from approvals.contract.state import Approval, Escalation, Run, Step
from approvals.contract.world import World
from audit.format import Actor

Act = Literal[
    "read",
    "work",
    "pause",
    "abort",
    "resume",
    "edit",
    "undo",
    "settle",
    "reassign",
    "takeover",
    "wake",
    "signal",
    "extend",
]

_AGENT_ACTS = {"pause", "abort"}

_SAFETY_CONTACT_ACTS = {"wake", "pause"}

_ADMINISTRATOR_ACTS = {"pause", "abort", "reassign", "takeover"}

_HOLDERS_ACTS = {"resume", "undo", "edit", "abort"}


def run_for(world: World, caller: Caller, run_id: str, act: Act = "read") -> Run:
    run = world.find(Run, run_id)
    if act == "signal" and caller.scope == "signal":
        caller = replace(caller, scope="full")
    if run is None or not can_see(world, caller, run):
        raise NotFound("run")
    refuse(why_not(world, caller, run, act))
    return run


def approval_for(world: World, caller: Caller, token: str, *, decide: bool = False) -> Approval:
    approval = world.find(Approval, token)
    if approval is None or not can_see(world, caller, world.run(approval.run)):
        raise NotFound("approval")
    if decide:
        refuse(why_not_decide(world, caller, approval))
    return approval


def escalation_for(world: World, caller: Caller, escalation_id: str) -> Escalation:
    """An escalation that the caller may acknowledge."""
    escalation = world.find(Escalation, escalation_id)
    if escalation is None or not can_see(world, caller, run := world.run(escalation.run)):
        raise NotFound("escalation")
    refuse(why_not_write(caller))
    if caller.kind != "person" or caller.name not in (*escalation.addressees, *authority.controllers(world, run)):
        raise Forbidden("Only those who were told, or who control the run, may acknowledge this.")
    return escalation


def require_parent(world: World, caller: Caller, parent_id: str) -> None:
    """The calling agent may open a run under this one."""
    parent = world.find(Run, parent_id)
    is_theirs = parent is not None and any(_is_for(caller, above) for above in world.lineage(parent))
    if parent and is_theirs and caller.name in (parent.agent, *world.agent(parent.agent).settings.delegates_to):
        return
    if parent is None or not can_see(world, caller, parent):
        raise NotFound("parent run")
    raise Forbidden(f"The agent {parent.agent} does not delegate to {caller.name}.")


def _is_for(caller: Caller, run: Run) -> bool:
    """A token that was made for a person reaches only the runs that were opened for them."""
    return caller.acts_for in (None, run.acts_for)


def can_see(world: World, caller: Caller, run: Run) -> bool:
    if caller.scope == "signal":
        return False
    if caller.kind == "agent":
        return any(above.agent == caller.name and _is_for(caller, above) for above in world.lineage(run))
    if reads_all(world, caller):
        return True
    person = person_of(world, caller)
    return person is not None and (
        caller.name in (*authority.controllers(world, run), *run.guests, *_former_owners(world, run))
        or models.NamedApprover.objects.filter(approval__run=run.id, name__in=person.handles).exists()
    )


def why_not(world: World, caller: Caller, run: Run, act: Act) -> str | None:
    """Why someone who can see the run may not do this to it, if they may not."""
    if act == "read" or caller.kind == "system":
        return None
    if reason := why_not_write(caller):
        return reason
    if act == "work" or (act == "signal" and caller.kind == "agent"):
        return None if caller.actor == Actor("agent", run.agent) else "Only the run's own agent may do this."
    if caller.kind == "agent":
        return _why_kept(world, caller, run, act) if act in _AGENT_ACTS else "Only a person may do this."
    if act in _ADMINISTRATOR_ACTS and is_administrator(world, caller):
        return None
    # Whoever may pause the whole agent may still pause a run of it that was once theirs.
    if act == "pause" and any(caller.name == world.agent(r.agent).owner in r.former_owners for r in world.lineage(run)):
        return None
    if act in _SAFETY_CONTACT_ACTS and caller.name == run.safety_contact:
        return None
    if act == "reassign" and run.taken_over:
        return _kept(run, run)
    if reason := _why_kept(world, caller, run, act):
        return reason
    if caller.name not in authority.controllers(world, run):
        return "Only the owners and backups of this run, or of a run above it, may do this."
    return None


def may_resume(world: World, caller: Caller, run: Run) -> bool:
    return why_not(world, caller, run, "resume") is None


def _former_owners(world: World, run: Run) -> list[str]:
    return [name for above in world.lineage(run) for name in above.former_owners]


def _why_kept(world: World, caller: Caller, run: Run, act: Act) -> str | None:
    """An abort, an undo or another takeover reaches down, so a takeover below stands in its way too."""
    if act in _HOLDERS_ACTS and (kept := kept_by_a_takeover(world, run)):
        return None if _is_holder(caller, kept) else _kept(kept, run)
    if act in ("abort", "undo", "takeover") and run.children and not _is_holder(caller, run):
        takeovers = models.Ownership.objects.filter(how="took_over", run__ancestry__ancestor=run.id)
        for below in map(world.run, takeovers.values_list("run", flat=True)):
            at_stake = below.taken_over and (act == "undo" or not below.ending)
            if at_stake and not _is_holder(caller, below):
                return _kept(below, run)
    return None


def _is_holder(caller: Caller, run: Run) -> bool:
    return run.taken_over and caller.actor == Actor("person", run.owner)


def _kept(kept: Run, run: Run) -> str:
    which = "this run" if kept.id == run.id else f"a run {'above' if kept.id in run.ancestors else 'under'} this one"
    return f"{kept.owner} has taken {which} over, and keeps it until an administrator reassigns it."


def kept_by_a_takeover(world: World, run: Run) -> Run | None:
    """The topmost takeover decides. It binds the runs below while its pause stands, or once its run has ended."""
    for above in reversed(world.lineage(run)):
        holds_up = above.ending or above.own_pauses
        if above.taken_over and (holds_up or above.id == run.id):
            return above
    return None


def why_not_decide(world: World, caller: Caller, approval: Approval) -> str | None:
    if reason := why_not_write(caller):
        return reason
    person = person_of(world, caller)
    if person is None:
        return "Only a person may decide."
    run, step = world.run(approval.run), world.get(Step, approval.run, approval.key)
    if person.username in authority.eligible_for_any(world, run, step, approval.rules):
        return None
    if not person.is_approver:
        return "Deciding needs the approver role."
    if person.username in authority.represented(world, run, step):
        return "This was requested on your behalf, so someone else must decide."
    if not approval.asks_controllers:
        return f"The rule names who decides: {', '.join(approval.named_approvers).replace(GROUP_PREFIX, 'the group ')}."
    if person.username in authority.owners(world, run):
        return "Making yourself a run's owner gives you no vote on it."
    return "Only the owners and backups of this run, or of a run above it, may decide."
