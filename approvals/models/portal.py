from django.db import models

from approvals.contract import state
from approvals.models.fields import JsonText
from approvals.models.projection import Projection


class Portal(Projection[state.Portal]):
    RECORD = state.Portal

    id = models.CharField(max_length=8, primary_key=True)
    seq = models.PositiveBigIntegerField()
    pauses = JsonText(tuple[state.Pause, ...])
    resumed = JsonText(state.Resumption | None)
    audit = JsonText(state.AuditSettings)
