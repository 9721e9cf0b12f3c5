"""Agents: their list and pages, pausing them, and reconciling them after a restore."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.admin import health, policies
from approvals.admin.changelists import ChoiceFilter, ReadOnlyAdmin
from approvals.admin.forms.agents import AddAgent, EditAgent
from approvals.admin.forms.commands import CommandForm
from approvals.admin.forms.controls import PauseAgents
from approvals.admin.pages import confirm, paged, route, show
from approvals.browsers import posted
from approvals.commands import quotas
from approvals.commands.agents import AgentCommand, Reconcile, Reinstate, ResumeAgents, Retire, name_of
from approvals.domain.records import PORTAL_STREAM, Person
from approvals.domain.state import State
from approvals.domain.team.configuration import warnings
from approvals.models.store import as_records, stored_state
from approvals.text.html import counted, joined, pill, say
from approvals.text.runs import agent_status


class RetiredFilter(ChoiceFilter):
    """Unless it is asked for the retired ones, the list has the agents in use."""

    title = parameter_name = "state"
    values = ("retired",)
    unchosen = "in use"

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(retired_at__isnull=self.value() != "retired")


@admin.register(models.Agent)
class AgentAdmin(ReadOnlyAdmin):
    path, heading, icon = "agents/", "Agents", "cpu-chip"
    about = "Who answers for each agent, and what it may do."
    when_empty = "Agents that you own or back up appear here. An administrator adds them."
    list_display = ("agent", "owned_by", "policy", "standing")
    list_filter = (RetiredFilter,)
    search_fields = ("name", "owner__username")
    search_help_text = "Name or owner"
    ordering = ("name",)

    def visible(self, state: State, caller: Caller) -> QuerySet[Any]:
        return access.visible_agents(state, caller)

    def prepare(self, request: HttpRequest, rows: list[Any]) -> None:
        state = stored_state()
        counts = _by_agent(models.Run.objects.filter(active=True, agent__in=[row.name for row in rows]), "agent")
        for row in rows:
            row.open_runs, row.warnings = counts.get(row.name, 0), warnings(state, row.record)
            row.status = "retired" if row.retired_at else agent_status(row.pauses, state.portal().pauses)

    def page_of(self, row: models.Agent) -> str:
        return reverse("admin:agent", args=[row.name])

    def pages(self) -> list[URLPattern]:
        return [
            route("-/add/", add, "agent_add"),  # under "-/", because an agent may be named "add"
            route("<name>/", agent_page, "agent"),
            route("<name>/edit/", edit, "agent_edit"),
            route("<name>/pause/", switch, "agent_pause", resuming=False),
            route("<name>/resume/", switch, "agent_resume", resuming=True),
            route("<name>/reconcile/", reconcile, "agent_reconcile"),
            route("<name>/retire/", retire, "agent_retire", command=Retire),
            route("<name>/reinstate/", retire, "agent_reinstate", command=Reinstate),
            route("<name>/observed/", policies.observed_page, "observed"),
            route("<name>/observe/", policies.switch_mode, "agent_observe", mode="observe"),
            route("<name>/enforce/", policies.switch_mode, "agent_enforce", mode="enforce"),
            route("<name>/policy/proposed/", policies.add_proposed, "policy_proposed"),
            route("<name>/policy/", policies.policy_page, "policy"),
            route("<name>/policy/rule/", policies.edit_rule, "policy_rule"),
            route("<name>/policy/rule/remove/", policies.remove_rule, "policy_rule_remove"),
            route("<name>/policy/default/", policies.set_default, "policy_default"),
            route("<name>/policy/versions/<int:number>/", policies.version_page, "policy_version"),
            route("<name>/policy/versions/<int:number>/restore/", policies.restore, "policy_restore"),
        ]

    @admin.display(ordering="name")
    def agent(self, row: Any) -> str:
        return joined([row.name, *(say('<span class="below caution">{}</span>', text) for text in row.warnings)])

    @admin.display(description="Owner", ordering="owner")
    def owned_by(self, row: models.Agent) -> str:
        return say("Owned by {}", row.owner_id)

    def policy(self, row: models.Agent) -> str:
        return f"{counted(len(row.settings.policy.all_rules), 'rule')}, otherwise {row.settings.policy.default}"

    @admin.display(description="Status", ordering="paused")
    def standing(self, row: Any) -> str:
        pills = joined(map(pill, [row.status, *["observed"] * row.record.is_observed]))
        return say('{}<span class="below">{}</span>', pills, counted(row.open_runs, "open run"))


def agent_page(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    state = stored_state()
    agent = access.agent_for(state, caller, name)
    why_not_pause = access.why_not_for_agent(state, caller, agent, "pause")
    now = timezone.now()
    return show(
        request,
        "agent",
        agent.name,
        agent=agent,
        why_not=ResumeAgents.why_not(state, caller, agent) if agent.paused else why_not_pause,
        may_pause=why_not_pause is None,
        routes=health.routes([agent])[0],
        warnings=warnings(state, agent),
        owner_has_left=not state.get(Person, agent.owner).is_active,
        tokens=sum(token.works(now) for token in as_records(access.visible_tokens(state, caller).filter(agent=name))),
        reached=quotas.reached_on(name, f"{now:%F}"),
        grants=len(state.usable_grants(now, name)),
    )


def add(request: HttpRequest, caller: Caller) -> HttpResponse:
    access.require_administrator(stored_state(), caller)
    form = AddAgent(posted(request), caller)
    if form.submit():
        name = form.cleaned_data["name"]
        calls = "asks before every call until it has rules"
        if not form.cleaned_data["tools"]:
            calls = "is denied every call until it has tools"
        confirm(request, f"You added {name}. It needs a token, and {calls}.")
        return redirect("admin:agent", name)
    return show(request, "agents/form", "Add an agent", form.status, form=form)


def edit(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    state = stored_state()
    agent = access.agent_for(state, caller, name)
    access.require_administrator(state, caller)
    form = EditAgent(posted(request), caller, agent)
    if form.submit():
        confirm(request, f"You saved {name}.")
        return redirect("admin:agent", name)
    return show(request, "agents/form", f"Edit {name}", form.status, form=form, agent=agent)


def switch(request: HttpRequest, caller: Caller, resuming: bool, name: str | None = None) -> HttpResponse:
    """Pause or resume one agent or, with no name, all of them."""
    state = stored_state()
    target, data = access.agents_for(state, caller, name, "resume" if resuming else "pause"), posted(request)
    form = CommandForm(data, caller, name, ResumeAgents) if resuming else PauseAgents(data, caller, name)
    leave_to = reverse("admin:agent", args=[name]) if name else reverse("admin:approvals_agent_changelist")
    if form.submit():
        confirm(request, form.success)
        return redirect(leave_to)
    title = f"{'Resume' if resuming else 'Pause'} {name_of(target)}"
    why_not = ResumeAgents.why_not(state, caller, target) if resuming else None
    context = {"form": form, "target": target, "resuming": resuming, "why_not": why_not, "cancel": leave_to}
    return show(request, "switch", title, form.status, **context)


def retire(request: HttpRequest, caller: Caller, name: str, command: type[AgentCommand]) -> HttpResponse:
    """Retire an agent, or bring it back."""
    command.authorise(stored_state(), caller, name)
    form, cancel = CommandForm(posted(request), caller, name, command), reverse("admin:agent", args=[name])
    if form.submit():
        confirm(request, form.success)
        return redirect(cancel)
    title = f"Retire {name}" if command is Retire else f"Bring {name} back"
    return show(request, "agents/retire", title, form.status, form=form, about=command.__doc__, cancel=cancel)


def after_restore(request: HttpRequest, caller: Caller) -> HttpResponse:
    state = stored_state()
    page = paged(request, access.visible_agents(state, caller).unreconciled().order_by("name"), 20)
    agents = as_records(page)
    runs = models.Run.objects.filter(agent__in=[agent.name for agent in agents])
    counts = {
        "runs": _by_agent(runs.filter(active=True), "agent"),
        "unknown": _by_agent(runs.exclude(unknown=()), "agent"),
        "pending": _by_agent(models.Approval.objects.filter(status="pending", run__in=runs), "run__agent"),
    }
    rows = [
        {
            "agent": agent,
            "why_not": access.why_not_for_agent(state, caller, agent, "reconcile"),
            **{name: found.get(agent.name, 0) for name, found in counts.items()},
        }
        for agent in agents
    ]
    held = any(hold.subject == PORTAL_STREAM for hold in state.legal_holds())
    return show(request, "restore/guide", "After the restore", page=page, rows=rows, nothing_is_erased=held)


def reconcile(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    agent = access.agent_for(stored_state(), caller, name, "reconcile")
    form = CommandForm(posted(request), caller, name, Reconcile)
    if form.submit():
        confirm(request, form.success)
        return redirect("admin:after_restore")
    why_not = None if agent.gap_to else "There is nothing to reconcile."
    return show(request, "restore/reconcile", f"Reconcile {name}", form.status, form=form, agent=agent, why_not=why_not)


def _by_agent(rows: QuerySet[Any], column: str) -> dict[str, int]:
    return dict(rows.order_by().values_list(column).annotate(Count("pk")))
