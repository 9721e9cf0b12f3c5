"""An agent's presence: where each of its open runs stands."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from approvals import access
from approvals.access import Caller
from approvals.actions import deadlines
from approvals.contract.state import Run
from approvals.contract.state.sleeps import SleepType
from approvals.interop.watchers import summary
from approvals.models.store import stored_world

MOST_RUNS = 100


class PresenceSleep(Struct, kw_only=True):
    type: SleepType
    entered_at: datetime
    wake_by: datetime
    resume_condition: str
    safety_contact: str


class RunPresence(Struct, kw_only=True):
    """`basic` is `open` only while the run is running and live."""

    id: str
    basic: Literal["open", "closed"]
    state: summary.State
    note: str
    intent: str
    dormancy: PresenceSleep | None


class Presence(Struct, kw_only=True):
    """`runs` has at most 100 of the `open_runs`: the lost ones, then the newest."""

    agent: str
    paused: bool
    open_runs: int
    runs: list[RunPresence]


def read(caller: Caller, name: str) -> Presence:
    """Leaves out when each run was last heard from, so that a heartbeat does not change the document."""
    world = stored_world()
    agent = access.agent_for(world, caller, name)
    open_runs = access.visible_runs(world, caller).filter(agent=name, active=True, ending=None)
    open_runs = open_runs.order_by("-lost", "-opened_at", "pk")
    shown = open_runs.filter(id__in=list(open_runs.values_list("id", flat=True)[:MOST_RUNS]))
    deadlines.enforce(shown, MOST_RUNS)
    runs = [_of_run(row.record) for row in shown]
    return Presence(agent=name, paused=agent.paused, open_runs=open_runs.count(), runs=runs)


def _of_run(run: Run) -> RunPresence:
    state, sleep = summary.state_of(run), None
    if run.dormancy:
        sleep = PresenceSleep(
            type=run.dormancy.type,
            entered_at=run.dormancy.entered_at,
            wake_by=run.dormancy.wake_by,
            resume_condition=summary.clipped(run.dormancy.resume_condition),
            safety_contact=run.dormancy.safety_contact,
        )
    return RunPresence(
        id=run.id,
        basic="open" if state == "running" else "closed",
        state=state,
        note=summary.sentence(run),
        intent=summary.clipped(run.declared.intent),
        dormancy=sleep,
    )
