from datetime import datetime

from django.db import models

from approvals.domain import records
from approvals.models.fields import JsonText
from approvals.models.projection import Projection


class Erasure(Projection[records.Erasure]):
    RECORD = records.Erasure
    DERIVED = ("granted_at",)

    run = models.CharField(max_length=36, primary_key=True)
    seq = models.PositiveBigIntegerField()
    agent = models.CharField(max_length=100)
    erased_at = models.DateTimeField()
    agents_above = JsonText(tuple[str, ...])
    last_grants = JsonText(dict[str, datetime] | None)

    granted_at = models.DateTimeField(null=True, db_index=True)


class SpentKey(Projection[records.SpentKey]):
    RECORD = records.SpentKey

    run = models.CharField(max_length=36)
    digest = models.CharField(max_length=32, db_index=True)
    how = models.CharField(max_length=16)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "digest"], name="spent_key")]


class LegalHold(Projection[records.LegalHold]):
    RECORD = records.LegalHold

    id = models.CharField(max_length=16, primary_key=True)
    seq = models.PositiveBigIntegerField()
    subject = models.CharField(max_length=200)
    reason = JsonText(str)
    placed_by = models.CharField(max_length=150)
    placed_at = models.DateTimeField()
    lifted_at = models.DateTimeField(null=True)
