"""What is not folded from the journal: the outbox, the counts behind quotas, and the worker's pulse."""

from datetime import datetime, timedelta
from typing import Any, Literal

from django.db import models
from django.db.models import Q
from django.utils import timezone
from msgspec import Struct

from approvals.domain.records import Destination
from approvals.models.fields import Encrypted, JsonText
from approvals.models.runs import Run
from approvals.models.steps import Approval, Escalation

# Of deliveries: their request or escalation still needs someone.
STILL_OPEN = Q(escalation__status="open") | Q(escalation=None, approval__status="pending")
_LOOSE: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False, "db_index": False}


class Notice(Struct, frozen=True, kw_only=True):
    """What a notification says, fixed when it is queued so that a repeat says the same."""

    type: Literal[
        "approval.requested",
        "approval.decided",
        "escalation.raised",
        "run.paused",
        "run.ended",
        "agent.paused",
        "quota.reached",
        "destination.tested",
        "log.checkpointed",
        "log.verification_failed",
        "summary",
    ]
    time: datetime
    run: str | None = None
    agent: str | None = None
    intent: str | None = None
    people: tuple[str, ...] = ()
    approval: str | None = None
    tool: str | None = None
    args: dict[str, Any] | None = None
    args_left_out: bool | None = None  # for their size
    question: str | None = None
    rules: tuple[str, ...] = ()
    expires_at: datetime | None = None
    escalation: str | None = None
    kind: str | None = None
    message: str | None = None
    status: str | None = None
    by: str | None = None
    reason: str | None = None
    checkpoint: str | None = None
    verifier_key: str | None = None


class Posted(Struct, frozen=True, kw_only=True):
    """Where a message is in Slack, and a digest of what it shows."""

    channel: str
    ts: str
    thread: str | None
    digest: str
    is_whole: bool  # it has shown all of the request, so that a tap on it may approve or answer


class Address(models.Model):
    """The URL and secret of a destination, kept out of the journal, which auditors read and nobody can erase."""

    id = models.CharField(max_length=32, primary_key=True)
    url = Encrypted()
    secret = Encrypted(blank=True)
    disabled_at = models.DateTimeField(null=True)


class Delivery(models.Model):
    """One notification to one destination. It is `sent` only after the receiver has taken it."""

    id = models.CharField(max_length=32, primary_key=True)
    run = models.ForeignKey(Run, on_delete=models.PROTECT, null=True, related_name="deliveries")
    destination = JsonText(Destination)
    notice = JsonText(Notice)
    type = models.CharField(max_length=32)  # the notice's
    # pending, held for later, summarised in another, sent, failed, unsent for want of a mail server,
    # or dropped because it was out of date by its turn
    state = models.CharField(max_length=16, default="pending")
    created_at = models.DateTimeField()
    tries = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(null=True)
    tried_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    approval = models.ForeignKey(Approval, null=True, related_name="+", **_LOOSE)
    escalation = models.ForeignKey(Escalation, null=True, related_name="+", **_LOOSE)
    summary = models.ForeignKey("self", null=True, related_name="counted", **_LOOSE)
    person = models.CharField(max_length=150, null=True)  # if the destination is theirs alone
    # One that has a burst is sent only once it is released. Its turn there sets the pause after it.
    burst = models.CharField(max_length=300, null=True)
    released_at = models.DateTimeField(null=True)
    turn = models.PositiveIntegerField(null=True)
    posted = JsonText(Posted | None, null=True)
    shown_seq = models.PositiveBigIntegerField(null=True)  # of its run, while Slack must be kept up to date with it

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="delivery_due"),
            models.Index(fields=["created_at"], name="delivery_created"),
            models.Index(fields=["tried_at"], condition=~Q(error=""), name="delivery_trouble"),
            models.Index(fields=["burst", "released_at"], condition=Q(turn__isnull=False), name="delivery_turns"),
            models.Index(fields=["summary"], condition=Q(summary__isnull=False), name="delivery_counted"),
            models.Index(fields=["shown_seq"], condition=Q(shown_seq__isnull=False), name="delivery_watched"),
        ]

    @property
    def is_summary(self) -> bool:
        return self.type == "summary"


class Usage(models.Model):
    """`subject` is an agent's day, a pause, an ended tree, or a quota of which an owner has been told that day."""

    subject = models.CharField(max_length=255, primary_key=True)
    stored_bytes = models.BigIntegerField(default=0)
    since = models.DateTimeField(db_index=True)


class WorkerPulse(models.Model):
    """When a worker last ran a task. There is at most one row."""

    INTERVAL = timedelta(seconds=10)

    seen_at = models.DateTimeField()

    @classmethod
    def last(cls) -> datetime | None:
        return cls.objects.values_list("seen_at", flat=True).first()

    @classmethod
    def is_down(cls, last: datetime | None) -> bool:
        return last is None or timezone.now() - last > 3 * cls.INTERVAL
