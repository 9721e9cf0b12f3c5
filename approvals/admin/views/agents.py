from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.actions import quotas
from approvals.admin.forms.agents import AddAgent, EditAgent
from approvals.admin.forms.pauses import PauseAgents, ResumeAgents
from approvals.admin.pages import confirm, paged, show
from approvals.admin.queries import destinations
from approvals.browsers import posted
from approvals.contract.configuration import warnings
from approvals.contract.state import Person
from approvals.models.store import records, stored_world


def agent_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    world = stored_world()
    page = paged(request, access.visible_agents(world, caller).order_by("name"), 50)
    agents = records(page)
    running = models.Run.objects.filter(active=True, agent__in=[agent.name for agent in agents])
    counts = dict(running.values_list("agent").annotate(Count("id")))
    rows = [(agent, counts.get(agent.name, 0), warnings(world, agent)) for agent in agents]
    return show(request, "agents", "Agents", page=page, agents=rows)


def agent_page(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    world = stored_world()
    agent = access.agent_for(world, caller, name)
    why_not_pause = access.why_not_for_agent(world, caller, agent, "pause")
    now = timezone.now()
    return show(
        request,
        "agent",
        agent.name,
        agent=agent,
        why_not=ResumeAgents.why_not(world, caller, agent) if agent.paused else why_not_pause,
        may_pause=why_not_pause is None,
        routes=destinations.routes([agent])[0],
        warnings=warnings(world, agent),
        owner_has_left=not world.get(Person, agent.owner).is_active,
        tokens=sum(token.works(now) for token in records(access.visible_tokens(world, caller).filter(agent=name))),
        reached=quotas.reached_on(name, f"{now:%F}"),
        grants=len(world.usable_grants(now, name)),
    )


def add(request: HttpRequest, caller: Caller) -> HttpResponse:
    access.require_administrator(stored_world(), caller)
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
    world = stored_world()
    agent = access.agent_for(world, caller, name)
    access.require_administrator(world, caller)
    form = EditAgent(posted(request), caller, agent)
    if form.submit():
        confirm(request, f"You saved {name}.")
        return redirect("admin:agent", name)
    return show(request, "agents/form", f"Edit {name}", form.status, form=form, agent=agent)


def switch(request: HttpRequest, caller: Caller, resuming: bool, name: str | None = None) -> HttpResponse:
    """Pause or resume one agent or, with no name, all of them."""
    world = stored_world()
    target = access.agents_for(world, caller, name, "resume" if resuming else "pause")
    form = (ResumeAgents if resuming else PauseAgents)(posted(request), caller, target)
    leave_to = reverse("admin:agent", args=[name]) if name else reverse("admin:agents")
    if form.submit():
        confirm(request, form.done)
        return redirect(leave_to)
    title = f"{'Resume' if resuming else 'Pause'} {form.what}"
    why_not = ResumeAgents.why_not(world, caller, target) if resuming else None
    context = {"form": form, "target": target, "resuming": resuming, "why_not": why_not, "cancel": leave_to}
    return show(request, "switch", title, form.status, **context)
