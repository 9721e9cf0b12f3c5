"""The records that the journal folds into. Each is stored as one row."""

from approvals.contract.state.agents import Agent, AgentSettings, Budget, EscalationTimes, Limits, Quotas
from approvals.contract.state.declarations import Declaration, ProhibitedInterruption
from approvals.contract.state.destinations import Destination
from approvals.contract.state.erasure import Erasure, LegalHold, SpentKey
from approvals.contract.state.escalations import Escalation, EscalationKind
from approvals.contract.state.grants import Grant, GrantTerms
from approvals.contract.state.memos import Checkpoint, Memo
from approvals.contract.state.pauses import Pause, Resumption
from approvals.contract.state.people import Away, Person, PersonSettings, Role
from approvals.contract.state.portal import PORTAL, PORTAL_STREAM, AuditSettings, Portal
from approvals.contract.state.record import Key, Record
from approvals.contract.state.runs import Awaited, Edit, OpenInterruption, Ownership, Run
from approvals.contract.state.sleeps import Dormancy, Extension, Obligation, Signal, Sleep, SleepTerms
from approvals.contract.state.steps import (
    Approval,
    Attempt,
    Call,
    Clearance,
    Decision,
    Denial,
    Outcome,
    Proposal,
    Question,
    Step,
    Vote,
)
from approvals.contract.state.tokens import Scope, Token
from approvals.contract.state.totals import Counted, Tally

__all__ = [
    "PORTAL",
    "PORTAL_STREAM",
    "Agent",
    "AgentSettings",
    "Approval",
    "Attempt",
    "AuditSettings",
    "Awaited",
    "Away",
    "Budget",
    "Call",
    "Checkpoint",
    "Clearance",
    "Counted",
    "Decision",
    "Declaration",
    "Denial",
    "Destination",
    "Dormancy",
    "Edit",
    "Erasure",
    "Escalation",
    "EscalationKind",
    "EscalationTimes",
    "Extension",
    "Grant",
    "GrantTerms",
    "Key",
    "LegalHold",
    "Limits",
    "Memo",
    "Obligation",
    "OpenInterruption",
    "Outcome",
    "Ownership",
    "Pause",
    "Person",
    "PersonSettings",
    "Portal",
    "ProhibitedInterruption",
    "Proposal",
    "Question",
    "Quotas",
    "Record",
    "Resumption",
    "Role",
    "Run",
    "Scope",
    "Signal",
    "Sleep",
    "SleepTerms",
    "SpentKey",
    "Step",
    "Tally",
    "Token",
    "Vote",
]
