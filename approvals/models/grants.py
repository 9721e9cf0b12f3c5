from django.db import models

from approvals.contract import state
from approvals.models.agents import Agent
from approvals.models.fields import JsonText
from approvals.models.people import person_key
from approvals.models.projection import Projection


class Grant(Projection[state.Grant]):
    RECORD = state.Grant
    DERIVED = ("agent", "usable_until")

    id = models.CharField(max_length=32, primary_key=True)
    seq = models.PositiveBigIntegerField()
    author = person_key("grants")
    terms = JsonText(state.GrantTerms)
    created_at = models.DateTimeField()
    uses = models.PositiveIntegerField()
    revoked_at = models.DateTimeField(null=True)
    made_from = models.CharField(max_length=32, null=True)
    reserved_for = JsonText(tuple[str, ...])

    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="grants", db_index=False)
    usable_until = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["agent", "usable_until"], name="grant_usable")]
