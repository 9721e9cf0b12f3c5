"""django-q2's queue and failed tasks, for administrators. Its own admin would let them schedule any function."""

import re
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django_q.models import Failure, OrmQ

from approvals import access
from approvals.access import Caller
from approvals.admin.changelists import ReadOnlyAdmin
from approvals.domain.state import State
from approvals.text import times
from approvals.text.html import code, say


class _TaskAdmin(ReadOnlyAdmin):
    icon = "cog-6-tooth"
    tabs = (("Queue", "django_q_ormq_changelist"), ("Failed tasks", "django_q_failure_changelist"))
    list_display_links = None

    def visible(self, state: State, caller: Caller) -> QuerySet[Any]:
        access.require_administrator(state, caller)
        rows: QuerySet[Any] = self.model._default_manager.all()
        return rows


@admin.register(OrmQ)
class QueueAdmin(_TaskAdmin):
    path, heading = "tasks/", "Background tasks"
    about = "What waits for the worker, or is in its hands."
    when_empty = "The worker has taken everything that is due."
    list_display = ("function", "queue", "due")
    ordering = ("id",)

    def function(self, row: Any) -> str:
        return code(row.func())

    @admin.display(ordering="key")
    def queue(self, row: Any) -> str:
        return say("Queue: {}", row.key)

    @admin.display(description="Offered to a worker", ordering="lock")
    def due(self, row: Any) -> str:
        return times.when(row.lock) if row.lock else "Now"


@admin.register(Failure)
class FailureAdmin(_TaskAdmin):
    path, heading = "tasks/failed/", "Failed tasks"
    about = "Their work is still due, so the worker tries it again. Its log has each traceback."
    when_empty = "No task has failed."
    list_display = ("function", "error", "ended")
    search_fields = ("func",)
    search_help_text = "Function"
    date_hierarchy = "stopped"
    ordering = ("-stopped", "id")

    @admin.display(ordering="func")
    def function(self, row: Any) -> str:
        return code(row.func)

    def error(self, row: Any) -> str:
        """Only the exception's type, since its message may quote an agent's arguments."""
        found = re.findall(r"^([\w.]+(?:Error|Exception))\b", str(row.result), re.MULTILINE)
        return code(found[-1]) if found else "See the worker's log"

    @admin.display(ordering="stopped")
    def ended(self, row: Any) -> str:
        return times.when(row.stopped)
