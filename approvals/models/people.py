"""People, who are also Django's users."""

from typing import Literal

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

from approvals.domain import records
from approvals.domain.team.preferences import Preferences
from approvals.domain.team.records import Wait
from approvals.models.fields import JsonText
from approvals.models.projection import Projection, row_for_each_name


class Person(AbstractBaseUser, Projection[records.Person]):
    """Someone who signs in. Their password and last sign-in are Django's, and are not journalled."""

    RECORD = records.Person
    RELATED_ROWS = (row_for_each_name("memberships", "groups", "group"),)
    DERIVED = ("stand_in",)
    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"

    username = models.CharField(max_length=150, primary_key=True)
    seq = models.PositiveBigIntegerField()
    email = models.EmailField(blank=True)
    is_active = models.BooleanField("active")
    is_approver = models.BooleanField("approver")
    is_auditor = models.BooleanField("auditor")
    is_administrator = models.BooleanField("administrator")
    groups = JsonText(tuple[str, ...])
    notify = JsonText(tuple[records.Destination, ...])
    away = JsonText(records.Away | None)
    stand_in = models.CharField(max_length=150, null=True)
    deactivations = models.PositiveIntegerField()
    deactivated_in_portal = models.BooleanField()
    waits = JsonText(tuple[Wait, ...])
    preferences = JsonText(Preferences)
    slack = models.CharField(max_length=64, null=True)

    objects = BaseUserManager["Person"]()

    class Meta:
        verbose_name_plural = "people"

    @classmethod
    def in_any_case(cls, field: Literal["username", "email"], text: str) -> models.QuerySet["Person"]:
        """Compared here, since `iexact` folds only ASCII on SQLite, and more than Python does on PostgreSQL."""
        held = cls.objects.exclude(**{field: ""}).values_list(field, flat=True)
        return cls.objects.filter(**{f"{field}__in": {value for value in held if value.lower() == text.lower()}})

    @property
    def is_staff(self) -> bool:
        """The admin is the portal, so everyone enters it. `approvals.access` decides what they find."""
        return self.is_active

    def get_session_auth_hash(self) -> str:
        """Deactivation ends their sign-ins for good, as a new password does."""
        return f"{super().get_session_auth_hash()}.{self.deactivations}"

    def has_perm(self, permission: str, obj: models.Model | None = None) -> bool:
        """Django's permissions grant nothing here. The pages ask `approvals.access`."""
        return False

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_active


class Membership(models.Model):
    person = models.ForeignKey(Person, on_delete=models.CASCADE, related_name="memberships")
    group = models.CharField(max_length=150, db_index=True)


def person_key(related_name: str = "+", *, null: bool = False) -> "models.ForeignKey[Person, Person]":
    return models.ForeignKey(Person, on_delete=models.PROTECT, related_name=related_name, null=null)
