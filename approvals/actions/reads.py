"""Reading one run or approval. A read that meets a passed deadline or a new pause applies it, so none is stale."""

from approvals import access
from approvals.access import Caller
from approvals.actions import deadlines
from approvals.contract import inheritance
from approvals.contract.state import Approval, Run
from approvals.contract.world import World
from approvals.models.store import stored_world


def read_run(caller: Caller, run_id: str) -> tuple[World, Run]:
    world = stored_world()
    run = access.run_for(world, caller, run_id)
    if _update(world, run):
        world = stored_world()
    return world, world.run(run_id)


def read_approval(caller: Caller, token: str) -> tuple[World, Approval]:
    world = stored_world()
    approval = access.approval_for(world, caller, token)
    if _update(world, world.run(approval.run)):
        world = stored_world()
    return world, world.approval(token)


def _update(world: World, run: Run) -> bool:
    """Whether it wrote anything."""
    caught_up = inheritance.is_behind(world, run) and deadlines.bring_up_to_date([run.id])
    return bool(deadlines.enforce_in_tree(run) or caught_up)
