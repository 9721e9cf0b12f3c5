"""The sidebar: each person's own jobs."""

from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from approvals import access, models
from approvals.admin.pages import caller_of
from approvals.admin.queries.inbox import inbox_of, sleepers_minded_by
from approvals.contract.state import Person
from approvals.contract.world import World


class Link(NamedTuple):
    group: str
    label: str
    icon: str
    url: str
    current: bool
    badge: str


def has_inbox(request: HttpRequest, world: World) -> bool:
    caller = caller_of(request)
    person = world.get(Person, caller.name)
    decides = person.is_approver or person.is_administrator
    return decides or bool(inbox_of(request).badge) or sleepers_minded_by(caller).exists()


def links(request: HttpRequest, world: World) -> list[Link]:
    caller, waiting = caller_of(request), inbox_of(request).badge
    person = world.get(Person, caller.name)
    has_agents = person.is_administrator or access.visible_agents(world, caller).exists()
    reads_all, administers = access.reads_all(world, caller), person.is_administrator
    is_empty = administers and not models.Agent.objects.exists()
    is_untried = administers and not is_empty and not models.Run.objects.exists()
    jobs = [
        ("", "First steps", "flag", "start", is_empty),
        ("", "Overview", "space_dashboard", "index", not is_empty),
        ("Decide", "Inbox", "inbox", "inbox", has_inbox(request, world)),
        ("Watch", "Runs", "account_tree", "runs", True),
        ("Watch", "Agents", "smart_toy", "agents", has_agents),
        ("Watch", "Grants", "verified", "grants", has_agents or access.visible_grants(world, caller).exists()),
        ("Configure", "Test a policy", "science", "policy_test", reads_all),
        ("Configure", "People", "group", "people", reads_all),
        ("Configure", "Tokens", "key", "tokens", reads_all),
        ("Configure", "Notifications", "notifications", "notifications", reads_all),
        ("Configure", "Settings", "settings", "settings", reads_all),
        ("Configure", "First steps", "flag", "start", is_untried),
        ("Audit", "Decisions", "fact_check", "decisions", True),
        ("Audit", "Audit log", "history", "audit_log", reads_all),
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
