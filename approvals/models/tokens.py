from django.db import models

from approvals.contract import state
from approvals.models.agents import Agent
from approvals.models.people import person_key
from approvals.models.projection import Projection


class Token(Projection[state.Token]):
    RECORD = state.Token

    id = models.CharField(max_length=16, primary_key=True)
    seq = models.PositiveBigIntegerField()
    secret_sha256 = models.CharField(max_length=64)
    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, null=True, related_name="tokens")
    person = person_key("tokens", null=True)
    acts_for = person_key(null=True)
    scope = models.CharField(max_length=8)
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    successor = models.CharField(max_length=16, null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="token_has_one_holder", condition=models.Q(agent__isnull=True) ^ models.Q(person__isnull=True)
            )
        ]
