"""Projections of the journal, and the outbox. Only `approvals.actions` writes them."""

from approvals.models.agents import Agent, Backup, Portal, Token
from approvals.models.outbox import Address, Delivery, WorkerPulse
from approvals.models.people import Person
from approvals.models.runs import (
    Ancestry,
    Checkpoint,
    Escalation,
    Guest,
    Memo,
    OnceWait,
    Ownership,
    PausePoint,
    ProhibitedInterruption,
    Recipient,
    Run,
)
from approvals.models.sleeps import Extension, Signal, Sleep
from approvals.models.steps import Approval, NamedApprover, Step

__all__ = [
    "Address",
    "Agent",
    "Ancestry",
    "Approval",
    "Backup",
    "Checkpoint",
    "Delivery",
    "Escalation",
    "Extension",
    "Guest",
    "Memo",
    "NamedApprover",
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
    "Step",
    "Token",
    "WorkerPulse",
]
