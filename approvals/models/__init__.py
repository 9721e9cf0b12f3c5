"""Projections of the journal, the outbox, sweeps, usage and the worker's pulse. Only the actions write them."""

from approvals.models.agents import Agent, Backup
from approvals.models.erasure import Erasure, LegalHold, SpentKey
from approvals.models.escalations import Escalation, Recipient
from approvals.models.grants import Grant
from approvals.models.memos import Checkpoint, Memo
from approvals.models.outbox import Address, Delivery
from approvals.models.people import Membership, Person
from approvals.models.portal import Portal
from approvals.models.pulse import WorkerPulse
from approvals.models.runs import Ancestry, Guest, OnceWait, Ownership, PausePoint, ProhibitedInterruption, Run
from approvals.models.sleeps import Extension, Signal, Sleep
from approvals.models.steps import Approval, NamedApprover, Step
from approvals.models.sweeps import Sweep
from approvals.models.tokens import Token
from approvals.models.totals import Tally
from approvals.models.usage import Usage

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
    "Sweep",
    "Tally",
    "Token",
    "Usage",
    "WorkerPulse",
]
