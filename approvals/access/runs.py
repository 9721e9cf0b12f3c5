"""One run, or one of its approvals or escalations, against the state that a command has locked."""

from dataclasses import dataclass, replace
from typing import Literal

from approvals import models
from approvals.access.callers import Caller, is_administrator, person_of, reads_all, refuse, why_not_write
from approvals.domain.approvals import authority
from approvals.domain.policy import GROUP_PREFIX
from approvals.domain.queries import where
from approvals.domain.records import Approval, Escalation, Run
from approvals.domain.refusals import Forbidden, NotFound
from approvals.domain.state import State
from audit.format import Actor


@dataclass(frozen=True)
class Permission:
    """Who may do something to a run. By default, the owners and backups of it and of the runs above it."""

    owners: bool = True
    own_agent: bool = False
    agents_above: bool = False  # its own agent, and those of the runs above it
    administrators: bool = False
    safety_contact: bool = False
    former_owner: bool = False  # who still owns the agent
    signal_tokens: bool = False
    # Which takeovers keep it for their holder alone: one of this run or a run above, and those of runs below.
    kept_by_takeover: bool = False
    kept_by_takeovers_below: Literal["open", "all"] | None = None
    barred_by_takeover: bool = False  # even for its holder


OWNERS = Permission()
OWN_AGENT = Permission(owners=False, own_agent=True)
OWNERS_OR_HOLDER = Permission(kept_by_takeover=True)


def run_for(state: State, caller: Caller, run_id: str, permission: Permission | None = None) -> Run:
    """A run that the caller may see, and act on if a permission is given."""
    run = state.find(Run, run_id)
    if permission and permission.signal_tokens and caller.scope == "signal":
        caller = replace(caller, scope="full")
    if run is None or not can_see(state, caller, run):
        raise NotFound("run")
    if permission:
        refuse(why_not(state, caller, run, permission))
    return run


def approval_for(state: State, caller: Caller, token: str, *, decide: bool = False) -> Approval:
    approval = state.find(Approval, token)
    if approval is None or not can_see(state, caller, state.run(approval.run)):
        raise NotFound("approval")
    if decide:
        refuse(why_not_decide(state, caller, approval))
    return approval


def escalation_for(state: State, caller: Caller, escalation_id: str) -> Escalation:
    """An escalation that the caller may acknowledge."""
    escalation = state.find(Escalation, escalation_id)
    if escalation is None or not can_see(state, caller, run := state.run(escalation.run)):
        raise NotFound("escalation")
    refuse(why_not_write(caller))
    if caller.kind != "person" or caller.name not in (*escalation.addressees, *authority.controllers(state, run)):
        raise Forbidden("Only those who were told, or who control the run, may acknowledge this.")
    return escalation


def require_parent(state: State, caller: Caller, parent_id: str) -> None:
    """The calling agent may open a run under this one."""
    parent = state.find(Run, parent_id)
    is_theirs = parent is not None and any(_is_for(caller, above) for above in state.lineage(parent))
    if parent and is_theirs and caller.name in (parent.agent, *state.agent(parent.agent).settings.delegates_to):
        return
    if parent is None or not can_see(state, caller, parent):
        raise NotFound("parent run")
    raise Forbidden(f"The agent {parent.agent} does not delegate to {caller.name}.")


def _is_for(caller: Caller, run: Run) -> bool:
    """A token that was made for a person reaches only the runs that were opened for them."""
    return caller.acts_for in (None, run.acts_for)


def can_see(state: State, caller: Caller, run: Run) -> bool:
    if caller.scope == "signal":
        return False
    if caller.kind == "agent":
        return any(above.agent == caller.name and _is_for(caller, above) for above in state.lineage(run))
    if reads_all(state, caller):
        return True
    person = person_of(state, caller)
    return person is not None and (
        caller.name in (*authority.controllers(state, run), *run.guests, *_former_owners(state, run))
        or models.NamedApprover.objects.filter(approval__run=run.id, name__in=person.handles).exists()
    )


def why_not(state: State, caller: Caller, run: Run, who: Permission) -> str | None:
    """Why someone who can see the run may not do this to it, if they may not."""
    if caller.kind == "system":
        return None
    if reason := why_not_write(caller):
        return reason
    if who.own_agent and (caller.kind == "agent" or not who.owners):
        return None if caller.actor == Actor("agent", run.agent) else "Only the run's own agent may do this."
    if caller.kind == "agent":
        return _why_kept(state, caller, run, who) if who.agents_above else "Only a person may do this."
    if who.administrators and is_administrator(state, caller):
        return None
    if who.former_owner and any(
        caller.name == state.agent(r.agent).owner in r.former_owners for r in state.lineage(run)
    ):
        return None
    if who.safety_contact and caller.name == run.safety_contact:
        return None
    if who.barred_by_takeover and run.taken_over:
        return _kept(run, run)
    if reason := _why_kept(state, caller, run, who):
        return reason
    if caller.name not in authority.controllers(state, run):
        return "Only the owners and backups of this run, or of a run above it, may do this."
    return None


def may_resume(state: State, caller: Caller, run: Run) -> bool:
    return why_not(state, caller, run, OWNERS_OR_HOLDER) is None


def _former_owners(state: State, run: Run) -> list[str]:
    return [name for above in state.lineage(run) for name in above.former_owners]


def _why_kept(state: State, caller: Caller, run: Run, who: Permission) -> str | None:
    if who.kept_by_takeover and (kept := kept_by_a_takeover(state, run)):
        return None if _is_holder(caller, kept) else _kept(kept, run)
    if who.kept_by_takeovers_below and run.children and not _is_holder(caller, run):
        for below in state.select(where(Run, ancestors__has=run.id, taken_over=True), cached=True):
            if (who.kept_by_takeovers_below == "all" or not below.ending) and not _is_holder(caller, below):
                return _kept(below, run)
    return None


def _is_holder(caller: Caller, run: Run) -> bool:
    return run.taken_over and caller.actor == Actor("person", run.owner)


def _kept(kept: Run, run: Run) -> str:
    which = "this run" if kept.id == run.id else f"a run {'above' if kept.id in run.ancestors else 'under'} this one"
    return f"{kept.owner} has taken {which} over, and keeps it until an administrator reassigns it."


def kept_by_a_takeover(state: State, run: Run) -> Run | None:
    """The topmost takeover decides. It binds the runs below while its pause stands, or once its run has ended."""
    for above in reversed(state.lineage(run)):
        holds_up = above.ending or above.own_pauses
        if above.taken_over and (holds_up or above.id == run.id):
            return above
    return None


def why_not_decide(state: State, caller: Caller, approval: Approval) -> str | None:
    if reason := why_not_write(caller):
        return reason
    person = person_of(state, caller)
    if person is None:
        return "Only a person may decide."
    run, step = state.run(approval.run), state.step_of(approval)
    if person.username in authority.eligible_for_any(state, run, step, approval.rules):
        return None
    if not person.is_approver:
        return "Deciding needs the approver role."
    if person.username in authority.represented(state, run, step):
        return "This was requested on your behalf, so someone else must decide."
    if not approval.asks_controllers:
        return f"The rule names who decides: {', '.join(approval.named_approvers).replace(GROUP_PREFIX, 'the group ')}."
    if person.username in authority.owners(state, run):
        return "Making yourself a run's owner gives you no vote on it."
    return "Only the owners and backups of this run, or of a run above it, may decide."
