"""Approvals and escalations: all that people were asked or told."""

from typing import Any, get_args

from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern, reverse

from approvals import models
from approvals.admin import decision, grants, inbox
from approvals.admin.changelists import ActsForFilter, OfRunsAdmin, ProjectFilter, RunsAgentFilter, choice_filter
from approvals.admin.pages import route
from approvals.domain.approvals.records import ApprovalStatus, EscalationKind
from approvals.models.store import stored_state
from approvals.selectors.abridged import steps_at
from approvals.text import times, values
from approvals.text.html import joined, listing, pill, say, visible
from approvals.text.outlooks import status_of
from approvals.text.rules import voters
from approvals.text.runs import escalation_text

_TABS = (("Approvals", "approvals_approval_changelist"), ("Escalations", "approvals_escalation_changelist"))


@admin.register(models.Approval)
class ApprovalAdmin(OfRunsAdmin):
    path, heading, icon, tabs = "approvals/", "Approvals", "clipboard-document-check", _TABS
    about = "Every request that you may see, with who decided and why."
    when_empty = "A request appears here when a rule or an agent asks for a person."
    list_display = ("asked", "of_run", "outcome", "requested")
    list_filter = (choice_filter("status", get_args(ApprovalStatus)), RunsAgentFilter, ActsForFilter, ProjectFilter)
    search_fields = ("tool", "decided_by", "^token", "^run__id")
    search_help_text = "Tool, who decided, or id"
    date_hierarchy = "requested_at"
    ordering = ("-requested_at", "token")

    def prepare(self, request: HttpRequest, rows: list[Any]) -> None:
        super().prepare(request, rows)
        state, steps = stored_state(), steps_at((row.run_id, row.key) for row in rows)
        for row in rows:
            step = steps.get((row.run_id, row.key))
            row.standing = status_of(state, row.record, step) if step else row.status

    def page_of(self, row: models.Approval) -> str:
        return reverse("admin:decision", args=[row.token])

    def pages(self) -> list[URLPattern]:
        return [
            route("<token>/", decision.decision, "decision"),
            route("<token>/grant/", grants.allow_similar, "grant_add"),
        ]

    @admin.display(description="Request", ordering="tool")
    def asked(self, row: models.Approval) -> str:
        return values.request(row.record)

    @admin.display(ordering="status")
    def outcome(self, row: Any) -> str:
        parts = [pill(row.standing)]
        if row.status == "approved":
            parts.append(say("after approval by {}" if row.standing == "lapsed" else "by {}", voters(row.votes)))
        elif row.decided_by:
            parts.append(say("by {}", row.decided_by))
        if made := row.decision:
            changed = "" if made.args is None else say("Changed to {}. ", values.brief(made.args))
            parts.append(say('<span class="below">{}“{}”</span>', changed, visible(made.reason, 160)))
        return joined(parts)

    @admin.display(ordering="requested_at")
    def requested(self, row: models.Approval) -> str:
        return times.when(row.requested_at)


@admin.register(models.Escalation)
class EscalationAdmin(OfRunsAdmin):
    path, heading, icon, tabs = "escalations/", "Escalations", "exclamation-triangle", _TABS
    about = "What people were told needs them."
    when_empty = "An escalation appears here when a request waits too long, or a run needs its owner."
    list_display = ("what", "of_run", "standing", "raised")
    list_filter = (
        choice_filter("status", ("open", "acknowledged", "resolved")),
        choice_filter("kind", get_args(EscalationKind)),
        RunsAgentFilter,
    )
    search_fields = ("^run__id",)
    search_help_text = "Run's id"
    date_hierarchy = "raised_at"
    ordering = ("-raised_at", "id")

    def page_of(self, row: models.Escalation) -> str:
        return reverse("admin:run", args=[row.run_id])

    def pages(self) -> list[URLPattern]:
        return [route("<escalation_id>/", inbox.acknowledge, "escalation")]

    @admin.display(ordering="kind")
    def what(self, row: models.Escalation) -> str:
        kind = row.kind.replace("_", " ").capitalize()
        return say('{}<span class="below">{}</span>', kind, escalation_text(row.record, None, 160))

    @admin.display(description="Status", ordering="status")
    def standing(self, row: models.Escalation) -> str:
        return say('{}<span class="below">to {}</span>', pill(row.status), listing(row.recipients))

    @admin.display(ordering="raised_at")
    def raised(self, row: models.Escalation) -> str:
        return times.when(row.raised_at)
