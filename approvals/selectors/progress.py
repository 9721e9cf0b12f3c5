"""What a run and those under it have done and would do next, from its rows or from the state at a freeze."""

from collections.abc import Sized
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Left
from django.db.models.lookups import Exact

from approvals import access, models
from approvals.access import Caller
from approvals.domain.records import Run, Step
from approvals.domain.state import State
from approvals.domain.steps.records import OPEN_STATES, UNDO_PREFIX
from approvals.models.store import steps_of_tree, subtree
from approvals.selectors.abridged import abridged

SHOWN = 6
_IS_UNDO = Q(Exact(Left("key", len(UNDO_PREFIX)), UNDO_PREFIX))  # SQLite's `startswith` ignores letter case


@dataclass(frozen=True)
class Progress:
    done: list[Step]
    done_count: int
    open: list[Step]
    open_count: int

    @property
    def earlier(self) -> int:
        return self.done_count - len(self.done)

    @property
    def later(self) -> int:
        return self.open_count - len(self.open)

    @classmethod
    def now(cls, steps: QuerySet[models.Step]) -> "Progress":
        done = steps.filter(state="done")
        will_never_go = Q(state="ready", run__ending__isnull=False) & ~_IS_UNDO
        still_open = steps.filter(~will_never_go, state__in=OPEN_STATES)
        latest = abridged(done.order_by("-done_at", "-done_seq")[:SHOWN])[::-1]
        first = abridged(still_open.order_by("proposed_at", "seq")[:SHOWN])
        return cls(latest, count_from(latest, SHOWN, done), first, count_from(first, SHOWN, still_open))

    def is_past(self, run: Run) -> bool:
        """Whether what the agent last said that it would do next is older than a step that it has done since."""
        done_at = [step.done_at for step in self.done if step.done_at]
        return run.next is not None and run.next_at is not None and any(run.next_at < at for at in done_at)


def count_from(first: Sized, most: int, rows: QuerySet[Any]) -> int:
    """How many rows there are, given the `first` of at `most` so many."""
    return len(first) if len(first) < most else rows.count()


def steps_seen(state: State, caller: Caller, run: Run) -> QuerySet[models.Step]:
    """Those of the run, and of the runs under it that the caller may see."""
    if not run.children:
        return steps_of_tree(run)
    return models.Step.objects.filter(run__in=(access.visible_runs(state, caller) & subtree(run)).values("id"))


def calls_among(steps: QuerySet[models.Step]) -> QuerySet[models.Step]:
    """The rows of a ledger, newest first. An undo stands beside the step that it reverses."""
    return steps.filter(~_IS_UNDO, tool__isnull=False).order_by("-proposed_at", "-seq")


def undos_among(steps: QuerySet[models.Step]) -> QuerySet[models.Step]:
    return steps.filter(_IS_UNDO)
