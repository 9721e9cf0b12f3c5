from django.db import models
from django.db.models import Q

from approvals.contract import state
from approvals.contract.policy import Match
from approvals.contract.state.steps import UNDO_PREFIX
from approvals.models.agents import Agent
from approvals.models.fields import JsonText
from approvals.models.projection import Companion, Projection
from approvals.models.runs import KEY_LENGTH, Run

STEP_KEY_LENGTH = KEY_LENGTH + len(UNDO_PREFIX)


class Step(Projection[state.Step]):
    RECORD = state.Step
    DERIVED = ("tool", "once", "state", "granted_at")

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="steps", db_index=False)
    key = models.CharField(max_length=STEP_KEY_LENGTH)
    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="+", db_index=False)
    seq = models.PositiveBigIntegerField()
    proposed_at = models.DateTimeField()
    proposal = JsonText(state.Proposal)
    acts_for = models.CharField(max_length=150, null=True)
    steered_args = JsonText()
    instruction = JsonText(str | None)
    stage = models.CharField(max_length=16)
    attempt = models.CharField(max_length=KEY_LENGTH, null=True)
    attempts = JsonText(tuple[state.Attempt, ...])
    approval = models.CharField(max_length=32, null=True)
    clearance = JsonText(state.Clearance | None)
    grants = JsonText(tuple[str, ...])
    policy_versions = JsonText(dict[str, int])
    counted = JsonText(dict[str, state.Counted])
    denial = JsonText(state.Denial | None)
    denied_under = models.CharField(max_length=KEY_LENGTH, null=True)
    result = JsonText()
    error = JsonText()
    done_seq = models.PositiveBigIntegerField(null=True)
    done_at = models.DateTimeField(null=True)
    undo = JsonText(state.Call | None)
    undone = models.BooleanField()

    tool = models.CharField(max_length=KEY_LENGTH, null=True)
    once = models.BooleanField()
    state = models.CharField(max_length=16)
    granted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="step_key")]
        indexes = [
            models.Index(fields=["run", "seq"], name="step_order"),
            models.Index(fields=["key"], condition=Q(once=True), name="step_once_key"),
            models.Index(fields=["granted_at"], name="step_granted"),
        ]


class Approval(Projection[state.Approval]):
    RECORD = state.Approval
    DERIVED = ("asks_controllers",)
    COMPANIONS = (Companion("named", "rules", lambda a: [{"name": name} for name in a.named_approvers]),)

    token = models.CharField(max_length=32, primary_key=True)
    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="approvals")
    key = models.CharField(max_length=STEP_KEY_LENGTH)
    seq = models.PositiveBigIntegerField()
    tool = models.CharField(max_length=KEY_LENGTH, null=True)
    args = JsonText()
    question = JsonText(state.Question | None)
    reason = JsonText(str | None)
    rules = JsonText(tuple[Match, ...])
    requested_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    escalates_at = models.DateTimeField(null=True)
    escalation_level = models.PositiveSmallIntegerField()
    votes = JsonText(tuple[state.Vote, ...])
    status = models.CharField(max_length=16)
    decision = JsonText(state.Decision | None)
    decided_by = models.CharField(max_length=150, null=True)
    closed_at = models.DateTimeField(null=True)

    asks_controllers = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "key"], condition=Q(status="pending"), name="one_pending_approval")
        ]
        indexes = [
            models.Index(fields=["requested_at"], name="approval_requested"),
            models.Index(fields=["expires_at"], condition=Q(status="pending"), name="approval_pending"),
            models.Index(fields=["closed_at"], condition=Q(closed_at__isnull=False), name="approval_closed"),
        ]

    def __str__(self) -> str:
        return self.token


class NamedApprover(models.Model):
    """`name` is a username, or `group:NAME`."""

    approval = models.ForeignKey(Approval, on_delete=models.CASCADE, related_name="named")
    name = models.CharField(max_length=160, db_index=True)
