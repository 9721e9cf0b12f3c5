"""Credentials, which like passwords are not projections of the journal. allauth keeps those of authenticator apps."""

from django.conf import settings
from django.db import models


class Identity(models.Model):
    """Who a person is at the identity provider. No other claim is sure to stay theirs."""

    person = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")
    issuer = models.TextField()
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_person_for_an_identity")]


class Link(models.Model):
    """An invitation, or a link that resets a password."""

    secret_sha256 = models.CharField(max_length=64, primary_key=True)
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    purpose = models.CharField(max_length=20)
    fingerprint = models.CharField(max_length=64)
    expires_at = models.DateTimeField()
