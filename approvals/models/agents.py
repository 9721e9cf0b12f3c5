from django.db import models

from approvals.contract import state
from approvals.models.fields import JsonText
from approvals.models.people import person_key
from approvals.models.projection import Companion, Projection


class Agent(Projection[state.Agent]):
    RECORD = state.Agent
    DERIVED = ("owner",)
    COMPANIONS = (
        Companion("backups", "settings", lambda agent: [{"person_id": name} for name in agent.settings.backups]),
    )

    name = models.CharField(max_length=100, primary_key=True)
    seq = models.PositiveBigIntegerField()
    owner = person_key("agents")
    settings = JsonText(state.AgentSettings)
    policy_version = models.PositiveIntegerField()
    measures = JsonText(dict[str, int])
    pause = JsonText(state.Pause | None)

    def __str__(self) -> str:
        return self.name


class Backup(models.Model):
    agent = models.ForeignKey(Agent, on_delete=models.CASCADE, related_name="backups")
    person = person_key()


class Portal(Projection[state.Portal]):
    RECORD = state.Portal

    id = models.CharField(max_length=8, primary_key=True)
    seq = models.PositiveBigIntegerField()
    pause = JsonText(state.Pause | None)
    audit = JsonText(state.AuditSettings)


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
