"""Projections of the journal, and the outbox. Only `approvals.actions` writes them."""

from approvals.models.agents import Agent, Backup, Portal, Token
from approvals.models.erasure import Erasure, LegalHold, SpentKey
from approvals.models.grants import Grant
from approvals.models.outbox import Address, Delivery, WorkerPulse
from approvals.models.people import Membership, Person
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
from approvals.models.steps import Approval, NamedApprover, Step, Tally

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
    "Tally",
    "Token",
    "WorkerPulse",
]
