"""What an agent does with a run."""

import uuid
from collections.abc import Collection
from functools import partial
from typing import Any

from django.db.models import Exists, OuterRef, Q

from approvals import access, models
from approvals.access import OWN_AGENT, Caller
from approvals.commands import deadlines, locks
from approvals.commands.write import write, write_run
from approvals.domain import events
from approvals.domain.context import CommandContext
from approvals.domain.control import edits
from approvals.domain.queries import where
from approvals.domain.records import Agent, Memo, Run, SpentKey
from approvals.domain.refusals import Conflict
from approvals.domain.runs import lifecycle
from approvals.models.store import ANY_PAUSE, by_key, read_of, stored_state
from audit import keys


def open_run(caller: Caller, opening: lifecycle.Opening) -> tuple[Run, bool]:
    """The run with this key, and whether it is new."""
    # A run that a restore has forgotten gets its old id when it is opened again, and so its old idempotency keys.
    key_digest = lifecycle.key_digest(caller.name, opening.parent, opening.key)
    new_id = str(uuid.UUID(bytes=keys.keyed_digest(key_digest)[:16], version=4))

    def rule(ctx: CommandContext) -> str:
        access.require_agent(caller)
        if opening.parent:
            access.require_parent(ctx.state, caller, opening.parent)
        run = lifecycle.open_run(ctx, new_id, opening)
        if not access.can_see(ctx.state, caller, run):
            raise Conflict("key_taken", "A run that was not opened for this token's person has this key. Use another.")
        return run.id

    lock = None if opening.parent else partial(locks.new_tree, caller.name, opening.key)
    expects = [by_key(Agent, caller.name), ANY_PAUSE, by_key(Run, new_id), read_of(where(SpentKey, digest=key_digest))]
    ctx, run_id = write(caller, rule, run_id=opening.parent, lock=lock, expects=expects)
    if any(isinstance(draft.data, events.RunOpened) for draft in ctx.drafts):
        return ctx.state.run(run_id), True
    # Finding it again is contact like any other write, and needs the lock of the run's own tree.
    return write_run(caller, run_id, OWN_AGENT, lambda ctx, run: None)[0], False


def remember(caller: Caller, run_id: str, key: str, value: Any) -> tuple[Run, Memo]:
    rule = partial(lifecycle.remember, key=key, value=value)
    return write_run(caller, run_id, OWN_AGENT, rule, expects=[by_key(Memo, run_id, key)])


def checkpoint(caller: Caller, run_id: str, checkpointed: events.RunCheckpointed) -> Run:
    return write_run(caller, run_id, OWN_AGENT, partial(lifecycle.checkpoint, checkpointed=checkpointed))[0]


def finish(caller: Caller, run_id: str, finished: events.RunFinished, seq: int | None = None) -> Run:
    rule = partial(lifecycle.finish, finished=finished, seq=seq)
    return write_run(caller, run_id, OWN_AGENT, rule, expects=[by_key(Agent, caller.name)])[0]


def heartbeat(caller: Caller, run_id: str, attempts: Collection[str] = ()) -> Run:
    return write_run(caller, run_id, OWN_AGENT, partial(lifecycle.heartbeat, attempts=set(attempts)))[0]


def release(caller: Caller, run_id: str, seq: int) -> Run:
    return write_run(caller, run_id, OWN_AGENT, partial(lifecycle.release, seq=seq))[0]


def claim(caller: Caller, worker: str, tasks: Collection[str] | None = None) -> Run | None:
    """Hand the worker the run that has waited longest for one."""
    access.require_agent(caller)
    own = models.Run.objects.filter(agent=caller.name)
    own = own & access.visible_runs(stored_state(), caller) if caller.acts_for else own
    own = own if tasks is None else own.filter(Q(task__in=tasks) | _inline_undos(caller.name, tasks))
    deadlines.enforce(own)
    waiting = own.filter(claimable_since__isnull=False).order_by("claimable_since").values_list("id", flat=True)
    while run_id := waiting.first():
        ctx, won = write(caller, partial(_claim, run_id=run_id, worker=worker), run_id=run_id)
        if won:
            return ctx.state.run(run_id)
    return None


def _inline_undos(agent: str, tasks: Collection[str]) -> Q:
    """A child with no task ran inside one of these, so their worker has its undos, and the tree waits for them."""
    above = models.Ancestry.objects.filter(run=OuterRef("pk"), ancestor__agent=agent, ancestor__task__in=tasks)
    return Q(Exists(above), ~Q(undo_queue=()), task=None)


def _claim(ctx: CommandContext, run_id: str, worker: str) -> bool:
    return lifecycle.claim(ctx, ctx.state.run(run_id), worker)


def recheck(caller: Caller, run_id: str, seq: int, credentials: dict[str, bool]) -> Run:
    return write_run(caller, run_id, OWN_AGENT, partial(edits.recheck, seq=seq, credentials=credentials))[0]
