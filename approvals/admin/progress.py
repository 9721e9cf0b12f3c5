"""What a run has done and would do next, from its rows or from the state at a freeze."""

from dataclasses import dataclass

from approvals import models
from approvals.contract.state import Run, Step
from approvals.contract.state.steps import OPEN_STATES
from approvals.models.store import records

_SHOWN = 6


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
        latest = records(done.order_by("-done_seq")[:_SHOWN])[::-1]
        return cls(latest, done.count(), records(still_open.order_by("seq")[:_SHOWN]), still_open.count())

    @classmethod
    def of(cls, steps: list[Step]) -> "Progress":
        done = sorted((step for step in steps if step.state == "done"), key=lambda step: step.done_seq or 0)
        still_open = [step for step in steps if step.state in OPEN_STATES]
        return cls(done[-_SHOWN:], len(done), still_open[:_SHOWN], len(still_open))
