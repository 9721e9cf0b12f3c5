"""Where a run stands, for a watcher: one state, and one sentence."""

from datetime import UTC, datetime
from typing import Literal

from approvals.contract.state import Run

State = Literal["running", "waiting", "dormant", "pausing", "paused", "lost", "completed", "failed", "aborted"]
MOST_CHARACTERS = 200

_SENTENCES: dict[State, str] = {
    "running": "The run is working.",
    "waiting": "The run is waiting for a person to decide.",
    "pausing": "The run was told to pause, and has not stopped yet.",
    "paused": "The run is paused until a person resumes it.",
    "completed": "The run completed.",
    "failed": "The run failed.",
    "aborted": "The run was aborted.",
}


def state_of(run: Run) -> State:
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
