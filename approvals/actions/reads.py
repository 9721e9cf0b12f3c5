"""Reading one run or approval. A read that meets a passed deadline enforces it, so no answer is out of date."""

from approvals import access
from approvals.access import Caller
from approvals.actions import deadlines
from approvals.contract.state import Approval, Run
from approvals.contract.world import World
from approvals.models.store import stored_world


def read_run(caller: Caller, run_id: str) -> tuple[World, Run]:
    world = stored_world()
    run = access.run_for(world, caller, run_id)
    if deadlines.enforce_in_tree(run):
        world = stored_world()
    return world, world.run(run_id)


def read_approval(caller: Caller, token: str) -> tuple[World, Approval]:
    world = stored_world()
    approval = access.approval_for(world, caller, token)
    if deadlines.enforce_in_tree(world.run(approval.run)):
        world = stored_world()
    return world, world.approval(token)
