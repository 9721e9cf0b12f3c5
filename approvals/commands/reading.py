"""Shell and SQL are parsed outside the write lock."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

from django.utils import timezone

from approvals.commands import locks
from approvals.domain.policy import judging
from approvals.domain.reading.arguments import Parsing
from approvals.domain.records import Proposal, Run, Step
from approvals.domain.steps import situations
from approvals.models.store import stored_state

T = TypeVar("T")
# The arguments that are worth parsing ahead. Each is learnt from the first call that has to be done again for it.
_slow_to_read = frozenset(["command"])


def under_lock(lock: Callable[[], AbstractContextManager[None]], work: Callable[[], T]) -> T:
    """Do the work in the lock's transaction. If it met calls that were not parsed, undo it, parse them, and repeat."""
    global _slow_to_read
    if locks.is_held():  # by a caller, who alone could let go
        with lock():
            return work()
    parsing = Parsing()
    while True:
        try:
            with parsing.forbidden(), lock():
                result = work()
                if parsing.put_off:
                    raise _Unparsed
            return result
        except Exception:
            if not parsing.put_off:
                raise
        _slow_to_read |= {unparsed.reading.name for unparsed in parsing.put_off}
        parsing.catch_up()


def exclusively(work: Callable[[], T]) -> T:
    """For a change of the configuration, which judges waiting calls again, together with what must commit with it."""
    return under_lock(lambda: locks.writing(exclusive=True), work)


class _Unparsed(Exception):
    pass


def may_be_slow(body: bytes) -> bool:
    return any(f'"{name}"'.encode() in body for name in _slow_to_read)


def read_ahead(run_id: str, proposal: Proposal) -> None:
    """So that a new call's write need not be done twice."""
    if _slow_to_read.isdisjoint(proposal.args or ()) or (run := (state := stored_state()).find(Run, run_id)) is None:
        return
    step = Step(run=run.id, key="", agent=run.agent, seq=0, proposed_at=timezone.now(), proposal=proposal)
    call = situations.of(state, step, proposal.args, step.proposed_at)
    for agent in state.agents_above(run):
        judging.parts_of(agent.settings.policy, call)
