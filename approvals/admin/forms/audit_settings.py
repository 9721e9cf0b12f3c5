"""The `audit` section of the configuration, but for its destinations."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from approvals import models
from approvals.access import Caller
from approvals.actions import configuration
from approvals.admin.forms.parsed import Duration
from approvals.admin.forms.settings import SettingsForm
from approvals.contract.refusals import Conflict
from approvals.contract.state import AuditSettings


class Shortening(NamedTuple):
    seconds: int
    runs: int  # that ended longer ago than that


class EditAuditSettings(SettingsForm[AuditSettings]):
    presets = ("Our retention policy", "The auditors asked for it", "Correcting a mistake")
    unconfirmed: Shortening | None = None

    checkpoint_every = Duration(label="Send a checkpoint every", help_text="To the audit log's destinations.")
    verify_every = Duration(label="Verify the log every", help_text="A failure is sent to the same destinations.")
    retention = Duration(label="Erase ended runs after", required=False, help_text="Empty keeps them for ever.")

    def __init__(self, data: Any, caller: Caller, settings: AuditSettings) -> None:
        super().__init__(data, settings)
        self.caller = caller

    def act(self) -> None:
        configuration.change_audit(self.caller, self._confirmed, self.why)

    def _confirmed(self, current: AuditSettings) -> AuditSettings:
        """Someone who types 90 for 90 days has asked for 90 seconds, and erasing cannot be undone."""
        revised = self.revise(current)
        kept = revised.retention
        if kept and (current.retention is None or kept < current.retention) and self.data.get("erase") != str(kept):
            overdue = models.Run.objects.filter(active=False, ended_at__lte=timezone.now() - timedelta(seconds=kept))
            self.unconfirmed = Shortening(kept, overdue.count())
            raise Conflict("unconfirmed", "Nothing is saved yet. Confirm the retention below.")
        return revised
