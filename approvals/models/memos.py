from django.db import models

from approvals.contract import state
from approvals.models.fields import JsonText
from approvals.models.projection import Projection
from approvals.models.runs import KEY_LENGTH, Run


class Memo(Projection[state.Memo]):
    RECORD = state.Memo

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="memos", db_index=False)
    key = models.CharField(max_length=KEY_LENGTH)
    seq = models.PositiveBigIntegerField()
    value = JsonText()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="memo_key")]
        indexes = [models.Index(fields=["run", "seq"], name="memo_order")]


class Checkpoint(Projection[state.Checkpoint]):
    RECORD = state.Checkpoint

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="checkpoints", db_index=False)
    key = models.CharField(max_length=KEY_LENGTH)
    seq = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="checkpoint_key")]
