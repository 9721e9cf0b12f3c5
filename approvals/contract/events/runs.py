"""A run's life."""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from approvals.contract.events.base import Event
from approvals.contract.state import Declaration, Obligation


class RunOpened(Event, frozen=True):
    TYPE = "run.opened"
    agent: str
    key: str
    task: str | None
    ancestors: tuple[str, ...]
    owner: str
    acts_for: str | None
    agent_tools: tuple[str, ...]
    declared: Declaration
    plan: list[Any]
    context: dict[str, Any]


class MemoStored(Event, frozen=True):
    TYPE = "memo.stored"
    key: str
    value: Any


class RunCheckpointed(Event, frozen=True):
    TYPE = "run.checkpointed"
    key: str
    plan: list[Any] | UnsetType = UNSET
    context: dict[str, Any] | UnsetType = UNSET
    next: Any = UNSET
    obligations: tuple[Obligation, ...] | UnsetType = UNSET


class RunReleased(Event, frozen=True):
    TYPE = "run.released"
    unblocked: bool


class RunClaimed(Event, frozen=True):
    TYPE = "run.claimed"
    worker: str


class RunLost(Event, frozen=True):
    TYPE = "run.lost"
    last_contact_at: datetime


class RunFound(Event, frozen=True):
    TYPE = "run.found"


class RunFinished(Event, frozen=True):
    TYPE = "run.finished"
    outcome: Literal["completed", "failed"]
    result: Any


class RunAborted(Event, frozen=True):
    TYPE = "run.aborted"
    source: str
    reason: str


class ChildOpened(Event, frozen=True):
    TYPE = "child.opened"
    child: str
    agent: str


class ChildUnblocked(Event, frozen=True):
    TYPE = "child.unblocked"
    child: str


class ChildEnded(Event, frozen=True):
    TYPE = "child.ended"
    child: str
    status: str
