"""An agent's policy, its versions, and trying a draft."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from msgspec.structs import replace

from approvals import access
from approvals.access import Caller
from approvals.admin.forms.agents import SwitchMode
from approvals.admin.forms.policies import AddProposed, PolicyForm, ReplacePolicy, RuleForm, SetDefault
from approvals.admin.forms.trials import DraftFile, Sample
from approvals.admin.pages import confirm, paged, show
from approvals.browsers import posted
from approvals.commands import policies
from approvals.domain.policy import Rule
from approvals.domain.records import Agent
from approvals.domain.refusals import NotFound
from approvals.domain.team import configuration
from approvals.domain.team.records import Mode
from approvals.models.store import as_records, stored_state
from approvals.selectors import budgets, observations, precedents


def policy_page(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    state = stored_state()
    agent = access.agent_for(state, caller, name)
    sample = Sample(posted(request), caller, name)
    sample.submit()
    return show(
        request,
        "policy/policy",
        f"Policy of {name}",
        sample.status,
        agent=agent,
        warnings=configuration.warnings(state, agent),
        versions=paged(request, policies.versions(caller, name), 10),
        sample=sample,
        routine=precedents.routine_rules(agent),
    )


def version_page(request: HttpRequest, caller: Caller, name: str, number: int) -> HttpResponse:
    agent, version = access.agent_for(stored_state(), caller, name), _version(caller, name, number)
    return show(request, "policy/version", f"Policy of {name}, version {number}", agent=agent, version=version)


def edit_rule(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    agent = _to_edit(caller, name)
    old = _rule(request, agent) if "name" in request.GET else None
    form = RuleForm(posted(request), caller, agent, old)
    return _edit(request, form, "rule", "Change a rule" if old else "Add a rule")


def remove_rule(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    agent = _to_edit(caller, name)
    old, policy = _rule(request, agent), agent.settings.policy
    draft = replace(policy, rules=tuple(rule for rule in policy.rules if rule is not old))
    return _edit(request, ReplacePolicy(posted(request), caller, agent, draft), "edit", "Remove a rule")


def set_default(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    return _edit(request, SetDefault(posted(request), caller, _to_edit(caller, name)), "edit", "Set the default")


def restore(request: HttpRequest, caller: Caller, name: str, number: int) -> HttpResponse:
    form = ReplacePolicy(posted(request), caller, _to_edit(caller, name), _version(caller, name, number).policy)
    return _edit(request, form, "edit", f"Restore version {number}")


def observed_page(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    state = stored_state()
    agent = access.agent_for(state, caller, name)
    return show(
        request, "policy/observed", f"Observing {name}", agent=agent, seen=observations.of(state, caller, agent)
    )


def add_proposed(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    agent = _to_edit(caller, name)
    form = AddProposed(posted(request), caller, agent, observations.of(stored_state(), caller, agent).proposals)
    return _edit(request, form, "edit", "Add proposed rules")


def switch_mode(request: HttpRequest, caller: Caller, name: str, mode: Mode) -> HttpResponse:
    agent = _to_edit(caller, name)
    form = SwitchMode(posted(request), caller, name, mode)
    if form.submit():
        confirm(request, f"The policy of {name} is now {mode}d.")
        return redirect("admin:observed", name)
    title = f"Enforce the policy of {name}" if mode == "enforce" else f"Only observe {name}"
    return show(request, "policy/mode", title, form.status, form=form, agent=agent)


def budgets_page(request: HttpRequest, caller: Caller) -> HttpResponse:
    state = stored_state()
    page = paged(request, access.visible_agents(state, caller).in_use().exclude(measures={}).order_by("name"), 10)
    found = [budget for agent in as_records(page) for budget in budgets.of(state, caller, agent)]
    return show(request, "policy/budgets", "Budgets", page=page, budgets=found)


def try_file(request: HttpRequest, caller: Caller) -> HttpResponse:
    access.require_reader(stored_state(), caller)
    form = DraftFile(posted(request), request.FILES, caller)
    form.submit()
    return show(request, "policy/test", "Test a policy", form.status, form=form)


def _edit(request: HttpRequest, form: PolicyForm, template: str, title: str) -> HttpResponse:
    caller, name = form.caller, form.agent.name
    sound = form.submit()
    if form.saved:
        confirm(request, f"You saved version {form.saved.policy_version}. It applies from now on.")
        return redirect("admin:policy", name)
    if sound and "try" in request.POST:
        sample = Sample(request.POST, caller, name, form.draft())
        sample.submit()
    else:
        typed = {field: request.POST.get(f"{Sample.prefix}-{field}") for field in Sample.base_fields}
        sample = Sample(None, caller, name, initial=typed)
    context: dict[str, Any] = {"form": form, "agent": form.agent, "sample": sample}
    if form.stale:
        context["missed"] = [v for v in policies.versions(caller, name) if v.number > form.cleaned_data["version"]]
    return show(request, f"policy/{template}", title, form.status, **context)


def _to_edit(caller: Caller, name: str) -> Agent:
    state = stored_state()
    agent = access.agent_for(state, caller, name)
    access.require_administrator(state, caller)
    return agent


def _rule(request: HttpRequest, agent: Agent) -> Rule | None:
    """Named in the query, as a name may hold a slash. A form that is sent outlives the rule, to keep what was typed."""
    rule = next((rule for rule in agent.settings.policy.all_rules if rule.name == request.GET.get("name")), None)
    if rule is None and request.method != "POST":
        raise NotFound("rule")
    return rule


def _version(caller: Caller, name: str, number: int) -> policies.Version:
    version = next((version for version in policies.versions(caller, name) if version.number == number), None)
    if version is None:
        raise NotFound("version")
    return version
