"""Agents, tokens, and what holds for the whole portal."""

from datetime import datetime
from typing import Self

from django.db import models

from approvals.domain import records
from approvals.domain.policy import GROUP_PREFIX, is_group
from approvals.models.fields import JsonText, SettingsText
from approvals.models.people import person_key
from approvals.models.projection import Projection, RelatedRows


def _backup_row(name: str) -> dict[str, str | None]:
    group = name.removeprefix(GROUP_PREFIX) if is_group(name) else None
    return {"person_id": None if group else name, "group": group}


class AgentQuerySet(models.QuerySet["Agent"]):
    def in_use(self) -> Self:
        return self.filter(retired_at=None)

    def unreconciled(self) -> Self:
        """Those in use that have a gap from a restore."""
        return self.in_use().filter(gap_to__isnull=False)


class Agent(Projection[records.Agent]):
    RECORD = records.Agent
    DERIVED = ("owner", "paused", "has_secret_fields", "shares_totals")
    RELATED_ROWS = (RelatedRows("backups", "settings", lambda agent: [*map(_backup_row, agent.settings.backups)]),)

    name = models.CharField(max_length=100, primary_key=True)
    seq = models.PositiveBigIntegerField()
    owner = person_key("agents")
    settings = SettingsText(records.AgentSettings)
    policy_version = models.PositiveIntegerField()
    measures = JsonText(dict[str, int])
    incomplete_until = JsonText(dict[str, datetime])
    gap_from = models.DateTimeField(null=True)
    gap_to = models.DateTimeField(null=True)
    pauses = JsonText(tuple[records.Pause, ...])
    resumed = JsonText(records.Resumption | None)
    retired_at = models.DateTimeField(null=True)
    paused = models.BooleanField()
    has_secret_fields = models.BooleanField()
    shares_totals = models.BooleanField()

    objects = AgentQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["name"], condition=models.Q(paused=True), name="agent_paused")]

    def __str__(self) -> str:
        return self.name


class Backup(models.Model):
    agent = models.ForeignKey(Agent, on_delete=models.CASCADE, related_name="backups")
    person = person_key(null=True)
    group = models.CharField(max_length=150, null=True)


class Token(Projection[records.Token]):
    RECORD = records.Token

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


class Portal(Projection[records.Portal]):
    RECORD = records.Portal

    id = models.CharField(max_length=8, primary_key=True)
    seq = models.PositiveBigIntegerField()
    pauses = JsonText(tuple[records.Pause, ...])
    resumed = JsonText(records.Resumption | None)
    audit = JsonText(records.AuditSettings)
