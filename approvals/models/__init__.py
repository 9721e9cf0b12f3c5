"""Projections of the journal, the outbox, sweeps, usage and the worker's pulse. Only commands write them."""

from approvals.models.agents import Agent, Backup, Portal, Token
from approvals.models.bookkeeping import Address, Delivery, Usage, WorkerPulse
from approvals.models.erasure import Erasure, LegalHold, SpentKey
from approvals.models.people import Membership, Person
from approvals.models.runs import (
    Ancestry,
    Checkpoint,
    Guest,
    Memo,
    OnceWait,
    Ownership,
    PausePoint,
    ProhibitedInterruption,
    Run,
    Sweep,
)
from approvals.models.sleeps import Extension, Signal, Sleep
from approvals.models.steps import (
    Approval,
    Escalation,
    Grant,
    NamedApprover,
    OnceArgument,
    Recipient,
    Step,
    Tally,
    Voter,
)

__all__ = [
    "Address",
    "Agent",
    "Ancestry",
    "Approval",
    "Backup",
    "Checkpoint",
    "Delivery",
    "Erasure",
    "Escalation",
    "Extension",
    "Grant",
    "Guest",
    "LegalHold",
    "Membership",
    "Memo",
    "NamedApprover",
    "OnceArgument",
    "OnceWait",
    "Ownership",
    "PausePoint",
    "Person",
    "Portal",
    "ProhibitedInterruption",
    "Recipient",
    "Run",
    "Signal",
    "Sleep",
    "SpentKey",
    "Step",
    "Sweep",
    "Tally",
    "Token",
    "Usage",
    "Voter",
    "WorkerPulse",
]
