"""The one write path: lock, authorise, decide, append, project, commit, wake listeners."""

from collections.abc import Callable
from typing import TypeVar

from django.utils import timezone

from approvals import access
from approvals.access import Act, Caller
from approvals.actions import locks, wakeups
from approvals.contract import consequences, deadlines, workers
from approvals.contract.refusals import Refusal
from approvals.contract.state import Run
from approvals.contract.turn import SYSTEM, Turn
from approvals.models import store
from audit import journal

T = TypeVar("T")


def write(
    caller: Caller,
    rule: Callable[[Turn], T],
    *,
    run_id: str | None = None,
    lock: Callable[[], None] | None = None,
    exclusive: bool = False,
    dry_run: bool = False,
) -> tuple[Turn, T]:
    """Run the rule, which authorises its caller, and keep what it records. Returns the turn and the rule's answer.

    The passed deadlines of `run_id` are enforced first, and that is committed even if the rule refuses.
    """
    with locks.writing(exclusive=exclusive):
        if run_id:
            locks.tree_of(run_id)
        if lock:
            lock()
        world, now = store.stored_world(), timezone.now()
        if run_id and (run := world.find(Run, run_id)):
            enforcing = Turn(world, SYSTEM, now)
            deadlines.enforce(enforcing, run)
            _keep(enforcing)
        turn = Turn(world, caller.actor, now, caller.acts_for)
        try:
            answer = rule(turn)
        except Refusal as refusal:
            refused = refusal
        else:
            if not dry_run:
                _keep(turn)
            return turn, answer
    raise refused


def write_run(
    caller: Caller, run_id: str, act: Act, rule: Callable[[Turn, Run], T], lock: Callable[[], None] | None = None
) -> tuple[Run, T]:
    """`write` for a command on one run. Returns the run as the command left it, and the rule's answer."""

    def authorised(turn: Turn) -> T:
        run = access.run_for(turn.world, caller, run_id, act)
        return rule(turn, workers.note_contact(turn, run) if act == "work" else run)

    turn, answer = write(caller, authorised, run_id=run_id, lock=lock)
    return turn.world.run(run_id), answer


def _keep(turn: Turn) -> None:
    consequences.conclude(turn)
    store.save(turn.world.take_changes())
    if turn.drafts:
        journal.append(turn.drafts)
        wakeups.announce({draft.stream for draft in turn.drafts})
