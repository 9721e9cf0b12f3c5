"""A run's sleep and its budget, as the pages show them."""

from dataclasses import dataclass

from django.utils import timezone

from approvals import models
from approvals.contract import budgets
from approvals.contract.state import Run, Sleep
from approvals.contract.state.escalations import topic
from approvals.contract.world import World
from approvals.models.store import records


@dataclass(frozen=True)
class Sleeps:
    """`refused` is a sleep that the budget did not cover, and that a person has yet to settle by resuming the run."""

    balance: budgets.Balance
    present: Sleep | None
    refused: Sleep | None

    @classmethod
    def of(cls, world: World, run: Run) -> "Sleeps":
        escalated = records(models.Sleep.objects.filter(run=run.id, state="escalated").order_by("-seq"))
        return cls(
            budgets.balance(world, run, timezone.now()),
            world.get(Sleep, run.id, run.dormancy.key) if run.dormancy else None,
            next((sleep for sleep in escalated if _stands(run, sleep)), None),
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


def _stands(run: Run, sleep: Sleep) -> bool:
    return not run.ending and topic("budget_spent", sleep.key) in run.escalations
