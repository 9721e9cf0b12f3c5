"""Which run and step the calling code is in."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from agentpause_client.errors import UsageError
from agentpause_client.execution.state import Execution


@dataclass(frozen=True)
class Step:
    """The step that a tool is executing. `idempotency_key` is the same on every attempt at it.

    `grant` is its signed grant, if the agent's configuration gives the tool one. On a retry, `in_doubt_since` is when
    the first attempt that may have had its effect was granted, since receivers forget idempotency keys in time.
    """

    run: str
    key: str
    attempt: str
    idempotency_key: str
    args: dict[str, Any]
    instruction: str | None
    grant: str | None = field(default=None, repr=False)
    in_doubt_since: datetime | None = None


Place = Execution | Step | Literal["memo"]
_place: ContextVar[Place | None] = ContextVar("agentpause_place", default=None)


@contextmanager
def inside(where: Place) -> Iterator[None]:
    token = _place.set(where)
    try:
        yield
    finally:
        _place.reset(token)


def place() -> Place | None:
    return _place.get()


def current_step() -> Step:
    """The step that the calling tool or undo handler is executing."""
    if not isinstance(step := place(), Step):
        raise UsageError("current_step() is for the body of a tool or an undo handler.")
    return step


def enclosing_run(what: str) -> Execution | None:
    where = _place.get()
    if where is None or isinstance(where, Execution):
        return where
    raise UsageError(
        f"{what} was called inside a {'memo' if where == 'memo' else 'tool'}, whose body a replay skips. "
        "Call it from the task itself."
    )


def current_run(what: str) -> Execution:
    if execution := enclosing_run(what):
        return execution
    raise UsageError(
        f"{what} was called outside a run, so nothing would govern it. Call it from a task or in "
        "`with agent.run(...)`. A new thread has no run: use run.gather()."
    )
