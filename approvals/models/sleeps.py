from django.db import models
from django.db.models import Q

from approvals.domain import records
from approvals.models.agents import Agent
from approvals.models.fields import JsonText
from approvals.models.projection import Projection
from approvals.models.runs import KEY_LENGTH, Run


class Sleep(Projection[records.Sleep]):
    RECORD = records.Sleep

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="sleeps", db_index=False)
    key = models.CharField(max_length=KEY_LENGTH)
    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="+", db_index=False)
    seq = models.PositiveBigIntegerField()
    terms = JsonText(records.SleepTerms)
    notes = JsonText()
    obligations = JsonText(tuple[records.Obligation, ...])
    entered_at = models.DateTimeField(null=True)
    woken_at = models.DateTimeField(null=True)
    woken_by = models.CharField(max_length=16, null=True)
    data = JsonText()
    objection = JsonText(str | None)
    state = models.CharField(max_length=16)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "key"], name="sleep_key"),
            models.UniqueConstraint(fields=["agent", "run"], condition=Q(state="dormant"), name="one_sleep_at_a_time"),
        ]
        indexes = [models.Index(fields=["agent", "entered_at"], name="sleep_window")]


class Signal(Projection[records.Signal]):
    RECORD = records.Signal

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(max_length=KEY_LENGTH)
    name = models.CharField(max_length=KEY_LENGTH)
    data = JsonText()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="signal_key")]


class Extension(Projection[records.Extension]):
    RECORD = records.Extension

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="extensions", db_index=False)
    key = models.CharField(max_length=KEY_LENGTH)
    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="+")
    seq = models.PositiveBigIntegerField()
    extended_at = models.DateTimeField()
    count = models.PositiveIntegerField()
    seconds = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="extension_key")]
