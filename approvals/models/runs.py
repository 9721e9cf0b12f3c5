"""Runs, what they declare and store, and the sweeps that tell them of a pause."""

from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Q
from msgspec.structs import asdict

from approvals.domain import records
from approvals.domain.runs.records import TITLE_LENGTH
from approvals.models.agents import Agent
from approvals.models.fields import JsonText
from approvals.models.people import person_key
from approvals.models.projection import Projection, RelatedRows, row_for_each_name

KEY_LENGTH = 255


def _ownership_rows(run: records.Run) -> list[dict[str, Any]]:
    return [
        {"person_id": o.person, "since": o.since, "how": o.how, "by": o.by, "reason": o.reason} for o in run.ownerships
    ]


class Run(Projection[records.Run]):
    RECORD = records.Run
    DERIVED = (
        "root",
        "parent",
        "title",
        "project",
        "owner",
        "taken_over",
        "owner_may_vote",
        "status",
        "active",
        "unstopped",
        "due_at",
    )
    RELATED_ROWS = (
        row_for_each_name("ancestry", "ancestors", "ancestor_id"),
        row_for_each_name("guest_rows", "guests", "person_id"),
        RelatedRows("waits", "awaited", lambda run: [asdict(awaited) for awaited in run.awaited]),
        RelatedRows("owners", "ownerships", _ownership_rows),
        RelatedRows("pause_points", "declared", lambda run: [{"tool": tool} for tool in run.declared.pause_points]),
        RelatedRows(
            "prohibited_interruptions",
            "declared",
            lambda run: [asdict(declared) for declared in run.declared.prohibited_interruptions],
        ),
    )

    id = models.CharField(max_length=36, primary_key=True)
    seq = models.PositiveBigIntegerField()
    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="runs", db_index=False)
    key = models.CharField(max_length=KEY_LENGTH)
    task = models.CharField(max_length=KEY_LENGTH, null=True)
    ancestors = JsonText(tuple[str, ...])
    acts_for = models.CharField(max_length=150, null=True)
    declared = JsonText(records.Declaration)
    agent_tools = JsonText(tuple[str, ...])
    ownerships = JsonText(tuple[records.Ownership, ...])
    opened_at = models.DateTimeField()

    plan = JsonText()
    context = JsonText()
    next = JsonText()
    next_at = models.DateTimeField(null=True)
    obligations = JsonText(tuple[records.Obligation, ...])
    instructions = JsonText(tuple[str, ...])
    revised_seq = models.PositiveBigIntegerField()

    ending = models.CharField(max_length=16, null=True)
    ended_at = models.DateTimeField(null=True)
    result = JsonText()

    leases = JsonText(dict[str, datetime])
    pending = JsonText(dict[str, datetime])
    unknown = JsonText(tuple[str, ...])
    undelivered = JsonText(tuple[str, ...])
    awaited = JsonText(tuple[records.Awaited, ...])
    children = models.PositiveIntegerField()
    open_children = models.PositiveIntegerField()
    escalations = JsonText(dict[str, str])

    pauses = JsonText(tuple[records.Pause, ...])
    resumed = JsonText(records.Resumption | None)
    told_to_stop = models.BooleanField()
    stopped = models.BooleanField()
    frozen_seq = models.PositiveBigIntegerField(null=True)
    stopped_before = JsonText()
    interruptions = JsonText(tuple[records.OpenInterruption, ...])
    undo_queue = JsonText(tuple[str, ...])
    undo_seq = models.PositiveBigIntegerField()
    undo_passes = JsonText(tuple[str, ...] | None)
    undo_times = JsonText(dict[str, datetime])
    undo_behind = models.BooleanField()
    undo_below = models.BooleanField()

    dormancy = JsonText(records.Dormancy | None)
    not_back = models.BooleanField()
    safety_contact = models.CharField(max_length=150, null=True)
    signals = JsonText(dict[str, str])
    guests = JsonText(tuple[str, ...])

    unconfirmed_edits = JsonText(tuple[records.Edit, ...])
    last_edit = JsonText(records.Edit | None)
    credentials_due = models.BooleanField()
    hold_seq = models.PositiveBigIntegerField()
    hold_ended_at = models.DateTimeField(null=True)

    released = models.BooleanField()
    unblocked = models.BooleanField()
    unblocked_seq = models.PositiveBigIntegerField()
    worker = models.CharField(max_length=KEY_LENGTH, null=True)
    claimed_seq = models.PositiveBigIntegerField()
    claimable_since = models.DateTimeField(null=True)
    lost = models.BooleanField()
    last_contact_at = models.DateTimeField()

    # A tree is erased in one statement. The database still refuses to orphan a run.
    root = models.ForeignKey("self", on_delete=models.DO_NOTHING, related_name="tree")
    parent = models.ForeignKey("self", on_delete=models.DO_NOTHING, null=True, related_name="child_runs")
    title = models.CharField(max_length=TITLE_LENGTH)
    project = models.TextField(null=True)
    owner = person_key("runs")
    taken_over = models.BooleanField()
    owner_may_vote = models.BooleanField()
    status = models.CharField(max_length=16)
    active = models.BooleanField()
    unstopped = models.BooleanField()
    due_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "key"], condition=Q(parent=None), name="root_run_key"),
            models.UniqueConstraint(fields=["parent", "agent", "key"], name="child_run_key"),
        ]
        indexes = [
            models.Index(fields=["opened_at"], name="run_opened"),
            models.Index(fields=["agent", "opened_at"], name="run_of_agent"),
            models.Index(fields=["status", "opened_at"], name="run_by_status"),
            models.Index(fields=["ended_at"], condition=Q(parent=None, active=False), name="run_over"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="run_due"),
            models.Index(fields=["agent"], condition=Q(active=True), name="run_active"),
            models.Index(fields=["root"], condition=Q(unstopped=True), name="run_unstopped"),
            models.Index(
                fields=["agent", "claimable_since"], condition=Q(claimable_since__isnull=False), name="run_claimable"
            ),
        ]

    def __str__(self) -> str:
        return self.id


class Ancestry(models.Model):
    """One row for each run above a run, so that a subtree is one indexed query."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="ancestry")
    ancestor = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="+")


class OnceWait(models.Model):
    """Lets the sweep find the runs that wait for another run's step, which cannot write to them itself."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="waits")
    key = models.CharField(max_length=KEY_LENGTH)
    first_run = models.CharField(max_length=36)
    state = models.CharField(max_length=16)
    since = models.DateTimeField()


class Guest(models.Model):
    """A safety contact, an obligation's delegate or a stand-in, who may see the run."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="guest_rows")
    person = person_key()


class Ownership(models.Model):
    """A run's named owner. The latest row is the current one."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="owners")
    person = person_key()
    since = models.DateTimeField()
    how = models.CharField(max_length=16)
    by = models.CharField(max_length=150, null=True)
    reason = JsonText(str | None)

    class Meta:
        ordering = ["id"]


class PausePoint(models.Model):
    """A tool before which the run declared that it may be stopped."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="pause_points")
    tool = models.CharField(max_length=KEY_LENGTH)

    class Meta:
        ordering = ["id"]


class ProhibitedInterruption(models.Model):
    """A sequence of tools that the run declared must not be cut in two."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="prohibited_interruptions")
    name = models.CharField(max_length=KEY_LENGTH)
    tools = JsonText(tuple[str, ...])
    reason = JsonText(str)
    max_seconds = models.PositiveIntegerField()

    class Meta:
        ordering = ["id"]


class Memo(Projection[records.Memo]):
    RECORD = records.Memo

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="memos", db_index=False)
    key = models.CharField(max_length=KEY_LENGTH)
    seq = models.PositiveBigIntegerField()
    value = JsonText()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="memo_key")]
        indexes = [models.Index(fields=["run", "seq"], name="memo_order")]


class Checkpoint(Projection[records.Checkpoint]):
    RECORD = records.Checkpoint

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="checkpoints", db_index=False)
    key = models.CharField(max_length=KEY_LENGTH)
    seq = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="checkpoint_key")]


class Sweep(models.Model):
    """A pause or a resume on `source` that some runs have yet to hear of. It is not folded from the journal.

    The sweep goes from the newest run to the oldest, so that a tree's top is last, and has got past `run_id`.
    """

    source = models.CharField(max_length=255)
    opened_at = models.DateTimeField(null=True)
    run_id = models.CharField(max_length=36, blank=True)
