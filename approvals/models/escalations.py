from django.db import models
from django.db.models import Q

from approvals.contract import state
from approvals.models.fields import JsonText
from approvals.models.people import person_key
from approvals.models.plans import IN_DOUBT
from approvals.models.projection import Companion, Projection
from approvals.models.runs import Run


class Escalation(Projection[state.Escalation]):
    RECORD = state.Escalation
    COMPANIONS = (Companion("told", "addressees", lambda e: [{"person_id": name} for name in e.addressees]),)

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
