"""Dormancy and its budget, in words."""

from approvals.admin.words.text import counted
from approvals.admin.words.times import duration
from approvals.contract.state import Budget
from approvals.contract.state.sleeps import SleepType, WokenBy

_TYPES: dict[SleepType, str] = {
    "predictive": "Predictive: it expects nothing to need it for a while",
    "consequential": "Consequential: it has acted, and waits for what follows",
    "peer_requested": "Peer-requested: another agent asked it to wait",
}
_ENDINGS: dict[WokenBy, str] = {
    "timer": "its time was up",
    "signal": "its signal came",
    "person": "a person woke it",
    "budget": "it could not begin, and a person kept the run awake",
    "end": "the run ended",
}


def sleep_type(kind: SleepType) -> str:
    return _TYPES[kind]


def sleep_ending(woken_by: WokenBy) -> str:
    return _ENDINGS[woken_by]


def amount(count: int | None, seconds: int | None) -> str:
    """Leaves out a measure that is None."""
    sleeps = [] if count is None else [counted(count, "sleep")]
    return " and ".join(sleeps if seconds is None else [*sleeps, f"{duration(seconds)} asleep"])


def budget_sentence(budget: Budget) -> str:
    limits = amount(budget.max_count, budget.max_total)
    if not limits:
        return "Its runs may sleep without limit."
    if budget.per and budget.each_run:
        return f"Each run may have {limits} in any {duration(budget.per)}."
    if budget.per:
        return f"All of its runs share {limits} in any {duration(budget.per)}."
    return f"Each run may have {limits}."
