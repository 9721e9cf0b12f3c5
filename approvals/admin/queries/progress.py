"""What a run has done and would do next, from its rows or from the state at a freeze."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.db.models.functions import Left

from approvals import models
from approvals.admin.queries.abridged import abridged
from approvals.contract.state import Run, Step
from approvals.contract.state.steps import OPEN_STATES, UNDO_PREFIX

SHOWN = 6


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
    def now(cls, run: Run) -> "Progress":
        steps = models.Step.objects.filter(run=run.id)
        done, still_open = steps.filter(state="done"), steps.filter(state__in=OPEN_STATES)
        if run.ending:
            still_open = still_open.filter(key__in=[*run.undo_queue[:500], *run.leases, *run.unknown, *run.pending])
        latest = abridged(done.order_by("-done_seq")[:SHOWN])[::-1]
        return cls(latest, done.count(), abridged(still_open.order_by("seq")[:SHOWN]), still_open.count())


def calls_of(run: Run) -> QuerySet[models.Step]:
    """The rows of its ledger, newest first. An undo stands beside the step that it reverses."""
    calls = models.Step.objects.filter(run=run.id, tool__isnull=False)
    return calls.alias(start=Left("key", len(UNDO_PREFIX))).exclude(start=UNDO_PREFIX).order_by("-seq")
