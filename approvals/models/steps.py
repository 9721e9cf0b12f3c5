"""Steps with their totals, and what people do about them: approvals, standing grants and escalations."""

from decimal import Decimal

from django.db import models
from django.db.models import Q

from approvals.domain import records
from approvals.domain.policy import Match
from approvals.domain.steps.records import UNDO_PREFIX
from approvals.models.agents import Agent
from approvals.models.fields import JsonText
from approvals.models.people import person_key
from approvals.models.plans import IN_DOUBT
from approvals.models.projection import Projection, RelatedRows, row_for_each_name
from approvals.models.runs import KEY_LENGTH, Run

STEP_KEY_LENGTH = KEY_LENGTH + len(UNDO_PREFIX)


class Step(Projection[records.Step]):
    RECORD = records.Step
    DERIVED = ("tool", "once", "reversible", "state", "granted_at")

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="steps", db_index=False)
    key = models.CharField(max_length=STEP_KEY_LENGTH)
    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="+", db_index=False)
    seq = models.PositiveBigIntegerField()
    proposed_at = models.DateTimeField()
    proposal = JsonText(records.Proposal)
    acts_for = models.CharField(max_length=150, null=True)
    resembles = models.CharField(max_length=36, null=True)
    steered_args = JsonText()
    instruction = JsonText(str | None)
    stage = models.CharField(max_length=16)
    attempt = models.CharField(max_length=KEY_LENGTH, null=True)
    attempts = JsonText(tuple[records.Attempt, ...])
    approval = models.CharField(max_length=32, null=True)
    clearance = JsonText(records.Clearance | None)
    grants = JsonText(tuple[str, ...])
    policy_versions = JsonText(dict[str, int])
    would = models.CharField(max_length=8, null=True)
    counted = JsonText(dict[str, records.Counted])
    denial = JsonText(records.Denial | None)
    denied_under = models.CharField(max_length=KEY_LENGTH, null=True)
    result = JsonText()
    error = JsonText()
    failed_at = models.DateTimeField(null=True)
    doubt_seq = models.PositiveBigIntegerField(null=True)
    done_seq = models.PositiveBigIntegerField(null=True)
    done_at = models.DateTimeField(null=True)
    undo = JsonText(records.Call | None)
    undone = models.BooleanField()

    tool = models.CharField(max_length=KEY_LENGTH, null=True)
    once = models.BooleanField()
    reversible = models.BooleanField()
    state = models.CharField(max_length=16)
    granted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="step_key")]
        indexes = [
            models.Index(fields=["run", "seq"], name="step_order"),
            models.Index(fields=["key"], condition=Q(once=True), name="step_once_key"),
            models.Index(fields=["granted_at"], name="step_granted"),
            models.Index(fields=["proposed_at"], condition=Q(would__isnull=False), name="step_observed"),
        ]


class OnceArgument(Projection[records.OnceArgument]):
    RECORD = records.OnceArgument

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="+")
    key = models.CharField(max_length=STEP_KEY_LENGTH)
    digest = models.CharField(max_length=32)
    signature = models.CharField(max_length=32)

    class Meta:
        indexes = [models.Index(fields=["digest", "signature"], name="once_argument")]


class Approval(Projection[records.Approval]):
    RECORD = records.Approval
    DERIVED = ("asks_controllers", "confirmer")
    RELATED_ROWS = (
        RelatedRows("named", "rules", lambda a: [{"name": name} for name in a.named_approvers]),
        RelatedRows("voters", "votes", lambda approval: [{"name": vote.person} for vote in approval.votes]),
    )

    token = models.CharField(max_length=32, primary_key=True)
    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="approvals")
    key = models.CharField(max_length=STEP_KEY_LENGTH)
    seq = models.PositiveBigIntegerField()
    tool = models.CharField(max_length=KEY_LENGTH, null=True)
    args = JsonText()
    question = JsonText(records.Question | None)
    reason = JsonText(str | None)
    rules = JsonText(tuple[Match, ...])
    requested_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    escalates_at = models.DateTimeField(null=True)
    escalation_level = models.PositiveSmallIntegerField()
    votes = JsonText(tuple[records.Vote, ...])
    status = models.CharField(max_length=16)
    decision = JsonText(records.Decision | None)
    decided_by = models.CharField(max_length=150, null=True)
    closed_at = models.DateTimeField(null=True)

    asks_controllers = models.BooleanField()
    confirmer = models.CharField(max_length=150, null=True)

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


class Voter(models.Model):
    """Someone who has voted on an approval, in person or by a standing grant."""

    approval = models.ForeignKey(Approval, on_delete=models.CASCADE, related_name="voters")
    name = models.CharField(max_length=150)


class NamedApprover(models.Model):
    """`name` is a username, or `group:NAME`."""

    approval = models.ForeignKey(Approval, on_delete=models.CASCADE, related_name="named")
    name = models.CharField(max_length=160, db_index=True)


class Tally(Projection[records.Tally]):
    RECORD = records.Tally

    id = models.CharField(max_length=56, primary_key=True)
    run = models.CharField(max_length=36, db_index=True)  # no foreign key: it may outlive an erased run
    bucket = models.CharField(max_length=32)
    position = models.PositiveBigIntegerField()
    until = models.DateTimeField()
    amount = JsonText(Decimal)
    running = JsonText(Decimal)
    unreadable_until = models.DateTimeField(null=True)
    superseded = models.BooleanField()

    class Meta:
        indexes = [
            models.Index(fields=["bucket", "until", "position"], name="tally_window"),
            models.Index(fields=["bucket", "until"], condition=Q(superseded=True), name="tally_superseded"),
        ]


class Grant(Projection[records.Grant]):
    RECORD = records.Grant
    DERIVED = ("agent", "usable_until")

    id = models.CharField(max_length=32, primary_key=True)
    seq = models.PositiveBigIntegerField()
    author = person_key("grants")
    terms = JsonText(records.GrantTerms)
    created_at = models.DateTimeField()
    uses = models.PositiveIntegerField()
    revoked_at = models.DateTimeField(null=True)
    made_from = models.CharField(max_length=32, null=True)
    reserved_for = JsonText(tuple[str, ...])

    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="grants", db_index=False)
    usable_until = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["agent", "usable_until"], name="grant_usable")]


class Escalation(Projection[records.Escalation]):
    RECORD = records.Escalation
    RELATED_ROWS = (row_for_each_name("told", "addressees", "person_id"),)

    id = models.CharField(max_length=32, primary_key=True)
    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="escalation_rows")
    kind = models.CharField(max_length=32)
    subject = models.TextField(blank=True)
    message = JsonText(str)
    recipients = JsonText(tuple[str, ...])
    stand_ins = JsonText(tuple[str, ...])
    raised_at = models.DateTimeField()
    status = models.CharField(max_length=16)

    class Meta:
        indexes = [
            models.Index(fields=["raised_at"], condition=Q(status="open"), name="escalation_open"),
            models.Index(fields=["raised_at"], condition=IN_DOUBT, name="escalation_in_doubt"),
        ]


class Recipient(models.Model):
    escalation = models.ForeignKey(Escalation, on_delete=models.CASCADE, related_name="told")
    person = person_key()
