"""The payload of the MCP extension `agentpause/dormancy`."""

from datetime import datetime

from django.utils import timezone
from msgspec import Struct

from approvals.contract import budgets
from approvals.contract.state import Run
from approvals.contract.state.sleeps import SleepType
from approvals.contract.world import World
from approvals.interop.watchers import summary

EXTENSION = "agentpause/dormancy"
VERSION = 1


class Budget(Struct, rename="camel"):
    count: budgets.Allowance
    seconds: budgets.Allowance
    per_seconds: int | None
    shared: bool


class Payload(Struct, kw_only=True, rename="camel"):
    version: int
    state: summary.State
    type: SleepType | None
    entered_at: datetime | None
    resume_condition: str | None
    wake_by: datetime | None
    heartbeat_interval_ms: int | None
    last_heartbeat_at: datetime
    budget: Budget
    safety_contact: str | None


def payload(world: World, run: Run) -> Payload:
    sleep, interval = run.dormancy, summary.heartbeat_seconds(run)
    balance = budgets.balance(world, run, timezone.now())
    return Payload(
        version=VERSION,
        state=summary.state_of(run),
        type=sleep.type if sleep else None,
        entered_at=sleep.entered_at if sleep else None,
        resume_condition=sleep.resume_condition if sleep else None,
        wake_by=sleep.wake_by if sleep else None,
        heartbeat_interval_ms=interval * 1000 if interval else None,
        last_heartbeat_at=run.last_contact_at,
        budget=Budget(balance.count, balance.seconds, balance.per_seconds, balance.shared),
        safety_contact=run.safety_contact if sleep or run.not_back else None,
    )
