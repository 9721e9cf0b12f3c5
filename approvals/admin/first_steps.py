"""From an empty portal to a first governed call."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access, models
from approvals.access import Caller
from approvals.admin.forms.agents import TOOL, MakeTrialToken, NameAgent
from approvals.admin.forms.decisions import Approve, Deny
from approvals.admin.pages import show
from approvals.browsers import portal_address, posted
from approvals.commands.deadlines import read_approval
from approvals.domain import policy
from approvals.domain.records import Person
from approvals.models.store import stored_state


def name_agent(request: HttpRequest, caller: Caller) -> HttpResponse:
    state = stored_state()
    access.require_administrator(state, caller)
    form = NameAgent(posted(request), caller)
    if form.submit():
        return redirect("admin:first_call", form.cleaned_data["name"])
    begun = [agent for agent in state.agents_owned_by(caller.name) if agent.settings.tools == (TOOL,)]
    return show(
        request, "start/agent", "First steps", form.status, form=form, me=state.get(Person, caller.name), begun=begun
    )


def first_call(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    state = stored_state()
    access.require_administrator(state, caller)
    agent = access.agent_for(state, caller, name)
    verb = request.POST.get("decision")
    minting, deciding = MakeTrialToken(None if verb else posted(request), caller, name), None
    if verb in (Approve.verb, Deny.verb):
        approval = access.approval_for(state, caller, request.POST.get("approval", ""))
        deciding = (Approve if verb == Approve.verb else Deny)(request.POST, caller, approval)
        if deciding.submit():
            return redirect(f"{reverse('admin:first_call', args=[name])}#call")
    minting.submit()
    return show(
        request,
        "start/call",
        "First steps",
        (deciding or minting).status,
        agent=agent,
        may_refund=policy.names_tool(agent.settings.tools, TOOL),
        minting=minting,
        has_token=models.Token.objects.filter(agent=name).exists(),
        deciding=deciding,
        address=portal_address(request),
        **_latest_call(caller, name),
    )


def _latest_call(caller: Caller, agent: str) -> dict[str, Any]:
    run = models.Run.objects.filter(agent=agent).order_by("-opened_at").first()
    asked = models.Approval.objects.filter(run=run).order_by("-requested_at").first() if run else None
    if asked is None:
        return {"run": run and run.record}
    state, approval = read_approval(caller, asked.token)
    return {
        "run": state.run(approval.run),
        "approval": approval,
        "step": state.step_of(approval),
        "why_not": access.why_not_decide(state, caller, approval),
    }
