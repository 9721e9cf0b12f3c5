"""The sidebar: each person's own jobs."""

from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from approvals import access
from approvals.admin.pages import caller_of, inbox_of, signs_of
from approvals.domain.records import Person
from approvals.domain.state import State


class Link(NamedTuple):
    group: str
    label: str
    icon: str
    url: str
    current: bool
    badge: str


def has_inbox(request: HttpRequest, state: State) -> bool:
    caller = caller_of(request)
    person = state.get(Person, caller.name)
    decides = person.is_approver or person.is_administrator
    return decides or bool(inbox_of(request).badge) or inbox_of(request).sleepers.exists()


def links(request: HttpRequest, state: State) -> list[Link]:
    caller, signs, waiting = caller_of(request), signs_of(request), inbox_of(request).badge
    person = state.get(Person, caller.name)
    reads_all, administers = access.reads_all(state, caller), person.is_administrator
    has_agents = administers or (signs.agent if reads_all else signs.own_agent)
    is_empty = administers and not signs.agent
    is_untried = administers and signs.agent and not signs.run
    jobs = [
        ("", "First steps", "flag", "start", is_empty),
        ("", "Overview", "squares-2x2", "index", not is_empty),
        ("Decide", "Inbox", "inbox", "inbox", has_inbox(request, state)),
        ("Watch", "Runs", "queue-list", "approvals_run_changelist", True),
        ("Watch", "Agents", "cpu-chip", "approvals_agent_changelist", has_agents),
        (
            "Watch",
            "Grants",
            "check-badge",
            "approvals_grant_changelist",
            has_agents or access.visible_grants(state, caller).exists(),
        ),
        ("Watch", "Budgets", "chart-bar", "budgets", has_agents),
        ("Configure", "Test a policy", "beaker", "policy_test", reads_all),
        ("Configure", "People", "user-group", "approvals_person_changelist", reads_all),
        ("Configure", "Tokens", "key", "approvals_token_changelist", reads_all),
        ("Configure", "Notifications", "bell", "notifications", reads_all),
        ("Configure", "Settings", "cog-6-tooth", "settings", reads_all),
        ("Configure", "Background tasks", "server-stack", "django_q_ormq_changelist", administers),
        ("Configure", "First steps", "flag", "start", is_untried),
        ("Audit", "Approvals", "clipboard-document-check", "approvals_approval_changelist", True),
        ("Audit", "Audit log", "clock", "audit_log", reads_all),
    ]
    if not administers:  # an auditor reads the configuration, and changes none of it
        configuration = [("Audit", *job[1:]) for job in jobs if job[0] == "Configure"]
        jobs = [job for job in jobs if job[0] != "Configure"] + configuration
    found = []
    for group, label, icon, name, shown in jobs:
        if shown:
            url = reverse(f"admin:{name}")
            current = request.path == url if name == "index" else request.path.startswith(url)
            found.append(Link(group, label, icon, url, current, waiting if name == "inbox" else ""))
    return found
