"""The order of things in every command."""

from collections.abc import Callable
from typing import TypeVar

from approvals.contract import consequences, deadlines
from approvals.contract.state import Run
from approvals.contract.turn import SYSTEM, Turn

T = TypeVar("T")


def play(turn: Turn, rule: Callable[[Turn], T], keep: Callable[[Turn], None], run_id: str | None = None) -> T:
    """The passed deadlines of `run_id` are enforced and kept first, so they stand even if the rule refuses."""
    if run_id and (run := turn.world.find(Run, run_id)):
        enforcing = Turn(turn.world, SYSTEM, turn.now)
        deadlines.enforce(enforcing, run)
        if enforcing.drafts:
            consequences.conclude(enforcing)
            keep(enforcing)
    answer = rule(turn)
    consequences.conclude(turn)
    keep(turn)
    return answer
