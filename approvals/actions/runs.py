"""What an agent does with a run."""

import uuid
from collections.abc import Collection
from functools import partial
from typing import Any

from django.db.models import Exists, OuterRef, Q

from approvals import access, models
from approvals.access import Caller
from approvals.actions import deadlines, locks
from approvals.actions.write import write, write_run
from approvals.contract import events, runs, workers
from approvals.contract.refusals import Conflict
from approvals.contract.state import Agent, Memo, Run
from approvals.contract.turn import Turn
from approvals.models import prepared
from approvals.models.store import ANY_PAUSE, by_key, stored_world
from audit import keys


def open_run(caller: Caller, opening: runs.Opening) -> tuple[Run, bool]:
    """The run with this key, and whether it is new."""
    # A run that a restore has forgotten gets its old id when it is opened again, and so its old idempotency keys.
    key_digest = runs.key_digest(caller.name, opening.parent, opening.key)
    new_id = str(uuid.UUID(bytes=keys.keyed_digest(key_digest)[:16], version=4))

    def rule(turn: Turn) -> str:
        access.require_agent(caller)
        if opening.parent:
            access.require_parent(turn.world, caller, opening.parent)
        run = runs.open_run(turn, new_id, opening)
        if not access.can_see(turn.world, caller, run):
            raise Conflict("key_taken", "A run that was not opened for this token's person has this key. Use another.")
        return run.id

    lock = None if opening.parent else partial(locks.new_tree, caller.name, opening.key)
    expects = [by_key(Agent, caller.name), ANY_PAUSE, by_key(Run, new_id), (prepared.spent_keys, (key_digest,))]
    turn, run_id = write(caller, rule, run_id=opening.parent, lock=lock, expects=expects)
    if any(isinstance(draft.data, events.RunOpened) for draft in turn.drafts):
        return turn.world.run(run_id), True
    # Finding it again is contact like any other write, and needs the lock of the run's own tree.
    return write_run(caller, run_id, "work", lambda turn, run: None)[0], False


def remember(caller: Caller, run_id: str, key: str, value: Any) -> tuple[Run, Memo]:
    rule = partial(runs.remember, key=key, value=value)
    return write_run(caller, run_id, "work", rule, expects=[by_key(Memo, run_id, key)])


def checkpoint(caller: Caller, run_id: str, checkpointed: events.RunCheckpointed) -> Run:
    return write_run(caller, run_id, "work", partial(runs.checkpoint, checkpointed=checkpointed))[0]


def finish(caller: Caller, run_id: str, finished: events.RunFinished) -> Run:
    return write_run(caller, run_id, "work", partial(runs.finish, finished=finished))[0]


def heartbeat(caller: Caller, run_id: str, attempts: Collection[str] = ()) -> Run:
    return write_run(caller, run_id, "work", partial(workers.heartbeat, attempts=set(attempts)))[0]


def release(caller: Caller, run_id: str, seq: int) -> Run:
    return write_run(caller, run_id, "work", partial(workers.release, seq=seq))[0]


def claim(caller: Caller, worker: str, tasks: Collection[str] | None = None) -> Run | None:
    """Hand the worker the run that has waited longest for one."""
    access.require_agent(caller)
    own = models.Run.objects.filter(agent=caller.name)
    own = own & access.visible_runs(stored_world(), caller) if caller.acts_for else own
    own = own if tasks is None else own.filter(Q(task__in=tasks) | _inline_undos(caller.name, tasks))
    deadlines.enforce(own)
    waiting = own.filter(claimable_since__isnull=False).order_by("claimable_since").values_list("id", flat=True)
    while run_id := waiting.first():
        turn, won = write(caller, partial(_claim, run_id=run_id, worker=worker), run_id=run_id)
        if won:
            return turn.world.run(run_id)
    return None


def _inline_undos(agent: str, tasks: Collection[str]) -> Q:
    """A child with no task ran inside one of these, so their worker has its undos, and the tree waits for them."""
    above = models.Ancestry.objects.filter(run=OuterRef("pk"), ancestor__agent=agent, ancestor__task__in=tasks)
    return Q(Exists(above), ~Q(undo_queue=()), task=None)


def _claim(turn: Turn, run_id: str, worker: str) -> bool:
    return workers.claim(turn, turn.world.run(run_id), worker)
