from decimal import Decimal

from django.db import models
from django.db.models import Q

from approvals.contract import state
from approvals.models.fields import JsonText
from approvals.models.projection import Projection


class Tally(Projection[state.Tally]):
    RECORD = state.Tally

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
