"""Filters and tags for the pages that show policy, votes and standing grants."""

from typing import Any

from django import template
from django.utils import timezone
from django.utils.safestring import SafeString

from approvals import access
from approvals.admin.pages import caller_of
from approvals.domain.records import Grant
from approvals.models.store import stored_state
from approvals.text import previews, rules, values
from approvals.text.html import listing

register = template.Library()

register.filter("voters", rules.voters)
register.filter("amount", rules.amount)
register.filter("measure", rules.measure)
register.filter("ruled_by", rules.ruled_by)
register.filter("preview", previews.preview)
register.filter("marked", values.marked)
register.filter("arguments_sentence", rules.arguments_sentence)
register.filter("grant_scope", rules.grant_scope)
register.filter("demand", rules.demand)
register.filter("loophole", rules.loophole)
register.filter("groups_in", rules.groups_in)
register.filter("default_sentence", rules.default_sentence)
register.filter("differences", rules.differences)


@register.filter
def is_observed(agent: str) -> bool:
    return stored_state().agent(agent).is_observed


@register.filter
def everyone(names: list[str]) -> SafeString:
    return listing(names, most=len(names))


@register.filter
def grant_status(grant: Grant) -> str:
    return grant.status(timezone.now())


@register.inclusion_tag("portal/policy/judged_under.html", takes_context=True)
def judged_under(context: template.RequestContext, versions: dict[str, int]) -> dict[str, Any]:
    agents = access.visible_agents(stored_state(), caller_of(context.request)).filter(name__in=versions)
    return {"versions": versions, "readable": set(agents.values_list("name", flat=True))}


@register.filter
def cells(args: dict[str, Any], columns: list[str]) -> list[tuple[str, SafeString | None]]:
    """None where the call has no such argument."""
    return [(name, values.whole(args[name]) if name in args else None) for name in columns]
