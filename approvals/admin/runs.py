"""Runs, and what each holds: steps, sleeps, pause points and prohibited interruptions."""

from typing import Any, get_args

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.forms import CheckboxInput
from django.http import HttpRequest
from django.urls import URLPattern, reverse
from django.utils.safestring import SafeString

from approvals import models
from approvals.access import Caller
from approvals.admin import actions, controls, downloads, erasure, run_page
from approvals.admin.changelists import (
    ActsForFilter,
    AgentFilter,
    ChoiceFilter,
    OfRunsAdmin,
    ProjectFilter,
    ReadOnlyAdmin,
    RunsAgentFilter,
    choice_filter,
    whose,
)
from approvals.admin.pages import caller_of, route, team_state
from approvals.domain.records import Person
from approvals.domain.runs.records import Status
from approvals.domain.state import State
from approvals.domain.steps.records import StepState
from approvals.models.store import as_records
from approvals.selectors.visible_history import VisibleHistory
from approvals.text import times, values
from approvals.text.html import code, codes, joined, pill, say, visible
from approvals.text.runs import HIDDEN_BY_LOSS, states

_TABS = (
    ("Runs", "approvals_run_changelist"),
    ("Steps", "approvals_step_changelist"),
    ("Sleeps", "approvals_sleep_changelist"),
    ("Pause points", "approvals_pausepoint_changelist"),
    ("Prohibited interruptions", "approvals_prohibitedinterruption_changelist"),
)


class StatusFilter(ChoiceFilter):
    title = parameter_name = "status"
    values = get_args(Status)

    def matching(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(status=value, **({"lost": False} if value in HIDDEN_BY_LOSS else {}))


class LivenessFilter(ChoiceFilter):
    title = parameter_name = "liveness"
    values = ("ok", "lost")

    def matching(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        lost = models.Run.objects.filter(active=True, lost=True)
        return rows.filter(id__in=lost.values("id")) if value == "lost" else rows.filter(lost=False)


@admin.register(models.Run)
class RunAdmin(ReadOnlyAdmin):
    path, heading, icon, tabs = "runs/", "Runs", "queue-list", _TABS
    about = "Every run that you may see, newest first."
    when_empty = "A run appears here as soon as an agent that you own, back up or audit opens one."
    list_display = ("intent", "of_agent", "standing", "contact", "opened")
    list_filter = (StatusFilter, LivenessFilter, AgentFilter, ActsForFilter, ProjectFilter)
    search_fields = ("title", "key", "^id")
    search_help_text = "Intent, key or id"
    date_hierarchy = "opened_at"
    ordering = ("-opened_at", "id")
    actions = actions.ACTIONS

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """Someone who only audits has no use for them. Each command checks who may run it."""
        person = team_state(request).get(Person, caller_of(request).name)
        return super().get_actions(request) if person.is_approver or person.is_administrator else {}

    def action_checkbox(self, row: models.Run) -> SafeString:
        box = CheckboxInput({"aria-label": f"Select run {row.id[:8]}"}, lambda value: False)
        return say('<label class="tick">{}</label>', box.render(ACTION_CHECKBOX_NAME, row.id))

    def visible(self, state: State, caller: Caller) -> QuerySet[Any]:
        return VisibleHistory(state, caller).runs()

    def prepare(self, request: HttpRequest, rows: list[Any]) -> None:
        agents = as_records(models.Agent.objects.filter(name__in={row.agent_id for row in rows}))
        observed = {agent.name for agent in agents if agent.is_observed}
        for row in rows:
            row.is_observed = row.active and row.agent_id in observed

    def page_of(self, row: models.Run) -> str:
        return reverse("admin:run", args=[row.id])

    def pages(self) -> list[URLPattern]:
        return [
            *actions.pages(),
            route("<run_id>/", run_page.run_page, "run"),
            route("<run_id>/steps/<int:seq>/", controls.step_page, "step"),
            route("<run_id>/entries/<int:seq>/", run_page.raw_entry, "entry"),
            route("<run_id>/reveal/", run_page.reveal, "reveal"),
            route("<run_id>/freezes/<int:seq>/", run_page.freeze, "freeze"),
            route("<run_id>/receipt/", downloads.receipt, "run_receipt"),
            route("<run_id>/erase/", erasure.erase, "run_erase"),
            *(
                route(f"<run_id>/{command.verb}/", controls.command_page, f"run_{command.verb}", command=command)
                for command in (*controls.CONTROLS, *controls.SLEEP_CONTROLS)
            ),
        ]

    @admin.display(ordering="title")
    def intent(self, row: models.Run) -> str:
        return say('{}<span class="below">{}</span>', visible(row.declared.intent, 140), visible(row.key, 40))

    @admin.display(description="Agent", ordering="agent")
    def of_agent(self, row: models.Run) -> str:
        role = ", as a subagent" if row.parent_id else ""
        return say('{}{}<span class="below">owned by {}</span>', whose(row.record), role, row.owner_id)

    @admin.display(description="Status", ordering="status")
    def standing(self, row: Any) -> str:
        return joined(map(pill, ["unknown"] * bool(row.unknown) + states(row.record) + ["observed"] * row.is_observed))

    @admin.display(ordering="last_contact_at")
    def contact(self, row: models.Run) -> str:
        if row.status == "dormant" and not row.lost:
            return say("Due to wake {}", times.relative(row.dormancy.wake_by))
        return say("Last contact {}", times.relative(row.last_contact_at))

    @admin.display(ordering="opened_at")
    def opened(self, row: models.Run) -> str:
        return times.when(row.opened_at)


@admin.register(models.Step)
class StepAdmin(OfRunsAdmin):
    path, heading, icon, tabs = "steps/", "Steps", "bolt", _TABS
    about = "What agents have asked to do, and how it went."
    when_empty = "Each call that an agent asks to make appears here."
    list_display = ("call", "of_run", "standing", "proposed")
    list_filter = (choice_filter("state", get_args(StepState)), AgentFilter)
    search_fields = ("tool", "key", "^run__id")
    search_help_text = "Tool, key or run's id"
    ordering = ("-id",)

    def page_of(self, row: models.Step) -> str:
        return reverse("admin:step", args=[row.run_id, row.seq])

    @admin.display(ordering="tool")
    def call(self, row: models.Step) -> str:
        return values.action(row.record)

    @admin.display(description="State", ordering="state")
    def standing(self, row: models.Step) -> str:
        return pill("undone" if row.undone else row.state)

    @admin.display(ordering="id")
    def proposed(self, row: models.Step) -> str:
        return times.when(row.proposed_at)


class _PartOfRunAdmin(OfRunsAdmin):
    """For rows that have no page of their own."""

    tabs = _TABS
    ordering = ("-id",)

    def page_of(self, row: Any) -> str:
        return reverse("admin:run", args=[row.run_id])


@admin.register(models.Sleep)
class SleepAdmin(_PartOfRunAdmin):
    path, heading, icon = "sleeps/", "Sleeps", "moon"
    about = "When agents went dormant, why, and what woke them."
    when_empty = "A sleep appears here when an agent asks to go dormant."
    list_display = ("why", "of_run", "standing", "began")
    list_filter = (choice_filter("state", ("requested", "escalated", "dormant", "awake")), AgentFilter)
    search_fields = ("key", "^run__id")
    search_help_text = "Key or run's id"

    def why(self, row: models.Sleep) -> str:
        return say(
            '{}<span class="below">at most {}</span>',
            visible(row.terms.reason, 140),
            times.duration(row.terms.max_seconds),
        )

    @admin.display(description="State", ordering="state")
    def standing(self, row: models.Sleep) -> str:
        return say("{} by {}", pill(row.state), row.woken_by) if row.woken_by else pill(row.state)

    @admin.display(ordering="entered_at")
    def began(self, row: models.Sleep) -> str:
        return times.when(row.entered_at) if row.entered_at else "Not begun"


@admin.register(models.PausePoint)
class PausePointAdmin(_PartOfRunAdmin):
    path, heading, icon = "pause-points/", "Pause points", "pause"
    about = "The tools before which a run would rather be stopped, if a pause gives it a grace."
    when_empty = "A run declares its pause points when it opens."
    list_display = ("before", "of_run")
    list_filter = (RunsAgentFilter,)
    search_fields = ("tool", "^run__id")
    search_help_text = "Tool or run's id"

    @admin.display(ordering="tool")
    def before(self, row: models.PausePoint) -> str:
        return code(row.tool)


@admin.register(models.ProhibitedInterruption)
class ProhibitedInterruptionAdmin(_PartOfRunAdmin):
    path, heading, icon = "prohibited-interruptions/", "Prohibited interruptions", "link"
    about = "Sequences of tools that a pause must not cut in two."
    when_empty = "A run declares its prohibited interruptions when it opens."
    list_display = ("called", "sequence", "of_run", "longest")
    list_filter = (RunsAgentFilter,)
    search_fields = ("name", "^run__id")
    search_help_text = "Name or run's id"

    @admin.display(description="Name", ordering="name")
    def called(self, row: models.ProhibitedInterruption) -> str:
        return say('{}<span class="below">{}</span>', row.name, visible(row.reason, 140))

    def sequence(self, row: models.ProhibitedInterruption) -> str:
        return codes(row.tools, "then")

    @admin.display(ordering="max_seconds")
    def longest(self, row: models.ProhibitedInterruption) -> str:
        return say("At most {}", times.duration(row.max_seconds))
