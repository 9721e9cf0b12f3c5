"""A run's sleep and its budget, as the pages show them."""

from dataclasses import dataclass

from django.utils import timezone

from approvals import models
from approvals.domain.dormancy import budgets, sleeping
from approvals.domain.records import Run, Sleep
from approvals.domain.state import State
from approvals.models.store import as_records


@dataclass(frozen=True)
class Sleeps:
    """`refused` is a sleep that the portal did not allow, and that a person has yet to settle by resuming the run."""

    balance: budgets.Balance
    present: Sleep | None
    refused: Sleep | None
    objection: str | None  # to the refused sleep, as things are now

    @classmethod
    def of(cls, state: State, run: Run) -> "Sleeps":
        rows = models.Sleep.objects.filter(run=run.id, state="escalated").order_by("-seq")
        escalated = as_records(rows) if run.escalations else []
        refused = next((sleep for sleep in escalated if not run.ending and sleeping.is_with_a_person(run, sleep)), None)
        return cls(
            budgets.balance(state, run, timezone.now()),
            state.get(Sleep, run.id, run.dormancy.key) if run.dormancy else None,
            refused,
            sleeping.objection_to(state, run, refused, timezone.now()) if refused else None,
        )

    @property
    def covered(self) -> bool:
        return self.refused is not None and self.balance.covers(self.refused.terms.max_seconds)

    @property
    def shortfall(self) -> tuple[int, int]:
        """The sleeps and the seconds that the refused sleep lacks."""
        if self.refused is None:
            return 0, 0
        wanted, left = self.refused.terms.max_seconds, self.balance.seconds.left
        return int(not self.balance.count.covers(1)), 0 if left is None else max(0, wanted - left)
