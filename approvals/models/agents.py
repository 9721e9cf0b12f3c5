from datetime import datetime

from django.db import models

from approvals.contract import state
from approvals.models.fields import JsonText
from approvals.models.people import person_key
from approvals.models.projection import Companion, Projection


class Agent(Projection[state.Agent]):
    RECORD = state.Agent
    DERIVED = ("owner", "paused")
    COMPANIONS = (
        Companion("backups", "settings", lambda agent: [{"person_id": name} for name in agent.settings.backups]),
    )

    name = models.CharField(max_length=100, primary_key=True)
    seq = models.PositiveBigIntegerField()
    owner = person_key("agents")
    settings = JsonText(state.AgentSettings)
    policy_version = models.PositiveIntegerField()
    measures = JsonText(dict[str, int])
    incomplete_until = JsonText(dict[str, datetime])
    gap_from = models.DateTimeField(null=True)
    gap_to = models.DateTimeField(null=True)
    pauses = JsonText(tuple[state.Pause, ...])
    resumed = JsonText(state.Resumption | None)
    paused = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["name"], condition=models.Q(paused=True), name="agent_paused")]

    def __str__(self) -> str:
        return self.name


class Backup(models.Model):
    agent = models.ForeignKey(Agent, on_delete=models.CASCADE, related_name="backups")
    person = person_key()
