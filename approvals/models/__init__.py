"""Projections of the journal. Only `approvals.actions` writes them."""

from approvals.models.agents import Agent, Backup, Portal, Token
from approvals.models.people import Person
from approvals.models.runs import (
    Ancestry,
    Checkpoint,
    Escalation,
    Memo,
    Ownership,
    PausePoint,
    ProhibitedInterruption,
    Recipient,
    Run,
)
from approvals.models.steps import Approval, NamedApprover, Step

__all__ = [
    "Agent",
    "Ancestry",
    "Approval",
    "Backup",
    "Checkpoint",
    "Escalation",
    "Memo",
    "NamedApprover",
    "Ownership",
    "PausePoint",
    "Person",
    "Portal",
    "ProhibitedInterruption",
    "Recipient",
    "Run",
    "Step",
    "Token",
]
