"""How the scheduled work last went. Each table has one row, which is no evidence and is overwritten."""

from django.db import models


class Verification(models.Model):
    """`problem` is empty if the last one passed. A worker holds `leased_until` ahead while it runs one."""

    requested_at = models.DateTimeField(null=True)
    leased_until = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    size = models.BigIntegerField(null=True)
    problem = models.TextField(blank=True)

    class Meta:
        default_permissions = []


class SentCheckpoint(models.Model):
    """`deliveries` maps each destination's id to its delivery's."""

    size = models.BigIntegerField()
    queued_at = models.DateTimeField()
    deliveries = models.JSONField()

    class Meta:
        default_permissions = []
