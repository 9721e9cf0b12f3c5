"""Where a run stands, for a watcher: one state, one sentence, and the payload of `agentpause/dormancy`."""

from datetime import UTC, datetime
from typing import Literal

from django.utils import timezone
from msgspec import Struct

from approvals.domain.dormancy import budgets
from approvals.domain.dormancy.records import SleepType
from approvals.domain.records import Run
from approvals.domain.state import State

WatchState = Literal["running", "waiting", "dormant", "pausing", "paused", "lost", "completed", "failed", "aborted"]
MOST_CHARACTERS = 200

_SENTENCES: dict[WatchState, str] = {
    "running": "The run is working.",
    "waiting": "The run is waiting for a person to decide.",
    "pausing": "The run was told to pause, and has not stopped yet.",
    "paused": "The run is paused until a person resumes it.",
    "completed": "The run completed.",
    "failed": "The run failed.",
    "aborted": "The run was aborted.",
}


def state_of(run: Run) -> WatchState:
    """Every other open state says that somebody knows where the agent is, so `lost` comes before them."""
    return "lost" if run.lost and not run.ending else run.status


def sentence(run: Run) -> str:
    """Holds no text of the agent's, because it may be read by another agent's model."""
    state = state_of(run)
    if state == "lost":
        return f"The run is lost: its agent has been silent since {_to_the_second(run.last_contact_at)}."
    if state == "dormant" and run.dormancy:
        return f"The run is dormant on purpose, until {_to_the_second(run.dormancy.wake_by)} at the latest."
    return _SENTENCES[state]


def heartbeat_seconds(run: Run) -> int | None:
    """How often the agent must be heard from, or None while it may be silent."""
    if run.ending or not (run.lost or run.lost_at):
        return None
    return (run.dormancy and run.dormancy.heartbeat_seconds) or run.declared.heartbeat_seconds


def clipped(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else text[: MOST_CHARACTERS - 1] + "…"


def _to_the_second(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


EXTENSION = "agentpause/dormancy"
VERSION = 1


class Budget(Struct, rename="camel"):
    count: budgets.Allowance
    seconds: budgets.Allowance
    per_seconds: int | None
    shared: bool


class Payload(Struct, kw_only=True, rename="camel"):
    version: int
    state: WatchState
    type: SleepType | None
    entered_at: datetime | None
    resume_condition: str | None
    wake_by: datetime | None
    heartbeat_interval_ms: int | None
    last_heartbeat_at: datetime
    budget: Budget
    safety_contact: str | None


def payload(state: State, run: Run) -> Payload:
    sleep, interval = run.dormancy, heartbeat_seconds(run)
    balance = budgets.balance(state, run, timezone.now())
    return Payload(
        version=VERSION,
        state=state_of(run),
        type=sleep.type if sleep else None,
        entered_at=sleep.entered_at if sleep else None,
        resume_condition=sleep.resume_condition if sleep else None,
        wake_by=sleep.wake_by if sleep else None,
        heartbeat_interval_ms=interval * 1000 if interval else None,
        last_heartbeat_at=run.last_contact_at,
        budget=Budget(balance.count, balance.seconds, balance.per_seconds, balance.shared),
        safety_contact=run.safety_contact if sleep or run.not_back else None,
    )
