"""Filters and tags for the pages that show policy, votes and standing grants."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.utils import timezone
from django.utils.safestring import SafeString

from approvals import access
from approvals.admin.pages import caller_of
from approvals.admin.words import rules
from approvals.admin.words.text import listing, say
from approvals.contract.state import Grant, Vote
from approvals.models.store import stored_world

register = template.Library()

register.filter("amount", rules.amount)
register.filter("measure", rules.measure)
register.filter("ruled_by", rules.ruled_by)
register.filter("demand", rules.demand)
register.filter("loophole", rules.loophole)
register.filter("groups_in", rules.groups_in)
register.filter("default_sentence", rules.default_sentence)
register.filter("differences", rules.differences)


@register.filter
def everyone(names: list[str]) -> SafeString:
    return listing(names, most=len(names))


@register.filter
def voters(votes: Iterable[Vote]) -> SafeString:
    return listing(say("{} (standing grant)", vote.person) if vote.grant else vote.person for vote in votes)


@register.filter
def grant_status(grant: Grant) -> str:
    return grant.status(timezone.now())


@register.inclusion_tag("portal/policy/judged_under.html", takes_context=True)
def judged_under(context: template.RequestContext, versions: dict[str, int]) -> dict[str, Any]:
    agents = access.visible_agents(stored_world(), caller_of(context.request)).filter(name__in=versions)
    return {"versions": versions, "readable": set(agents.values_list("name", flat=True))}
