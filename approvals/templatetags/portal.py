"""Filters for the portal's templates. Whatever an agent or a person wrote goes through one of them."""

from collections.abc import Sequence
from copy import copy
from datetime import datetime
from typing import Any

from django import template
from django.conf import settings
from django.contrib.admin.templatetags import admin_list
from django.core.paginator import Page
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe
from heroicons.templatetags.heroicons import heroicon_outline
from msgspec import DecodeError

from approvals import masking
from approvals.admin.changelists import DateRange
from approvals.admin.pages import paged
from approvals.domain.control import records
from approvals.domain.records import Away, Pause, Person, Run, Step
from approvals.models.store import stored_state
from approvals.selectors.abridged import steps_at
from approvals.selectors.progress import Progress
from approvals.text import html, outlooks, rules, runs, timeline, times, values
from audit import jsontext

_ROWS = 50

register = template.Library()

register.filter("text", html.visible)
register.filter("exact", html.exact)
register.filter("code", html.code)
register.filter("codes", html.codes)
register.filter("listing", html.listing)
register.filter("who", html.who)
register.filter("when", times.when)
register.filter("relative", times.relative)
register.filter("duration", times.duration)
register.filter("roughly", times.roughly)
register.filter("tersely", times.tersely)
register.filter("whole", values.whole)
register.filter("brief", values.brief)
register.filter("prose", values.prose)
register.filter("call", values.call)
register.filter("asked", values.request)
register.filter("held_by", rules.held_by)
register.filter("rule_sentence", rules.rule_sentence)
register.filter("effect", rules.effect)
register.filter("status_sentence", runs.status_sentence)
register.filter("why_not_stopped", runs.why_not_stopped)
register.filter("pause_scope", runs.pause_scope)
register.filter("states", runs.states)
register.filter("grace", runs.grace_of)
register.filter("action", values.action)
register.simple_tag(runs.escalation_text)
register.simple_tag(runs.actions)
register.simple_tag(runs.agent_status)
register.simple_tag(html.pill)
register.filter("sleep_type", runs.sleep_type)
register.filter("sleep_ending", runs.sleep_ending)
register.filter("budget_sentence", runs.budget_sentence)
register.filter("lines", timeline.lines)


@register.filter
def absence(person: Person) -> Away | None:
    """One whose date has passed stays in the settings, and means nothing."""
    return person.away if person.away and timezone.now() < person.away.until else None


@register.filter
def grace_end(standing: Sequence[Pause]) -> datetime | None:
    return records.grace_end(standing, timezone.now())


@register.filter
def is_past(progress: Progress, run: Run) -> bool:
    return progress.is_past(run)


@register.filter
def obstacle(listed: Step) -> str | None:
    """A listed step may be abridged, so one that is `ready` is read whole."""
    state = stored_state()
    return outlooks.obstacle_to(state, state.get(Step, *listed.identity)) if listed.state == "ready" else None


@register.filter
def trace_url(step: Step) -> str | None:
    return step.proposal.trace and settings.AGENTPAUSE_TRACE_URL.replace("{trace_id}", step.proposal.trace)


@register.filter
def indented(stored: str) -> str:
    return html.escape_hidden(jsontext.dumps(jsontext.loads(masking.document(stored)), indent=2))


@register.filter
def as_stored(payload: str) -> str:
    try:
        return html.escape_hidden(masking.document(payload))
    except DecodeError:  # the page that reports damage must not be broken by it
        return html.escape_hidden(masking.text(payload))


@register.filter
def whole_under(value: Any, name: str) -> SafeString:
    """For an argument that is shown apart from its name, which may be that of a credential."""
    [masked] = masking.value({name: value}).values()
    return values.whole(masked)


@register.filter
def steps(effects: Sequence[Any]) -> list[Step]:
    """For a page of things that have a `run` and a `key`."""
    found = steps_at(places := [(effect.run, effect.key) for effect in effects])
    return [found[place] for place in places if place in found]


@register.filter
def spaced(name: str) -> str:
    return name.replace("_", " ")


@register.simple_tag
def icon(name: str) -> SafeString:
    """One of the outlines at heroicons.com."""
    return mark_safe(heroicon_outline(name, size=None, **{"class": "icon"}))


@register.inclusion_tag("admin/date_hierarchy.html")
def dates(changelist: Any) -> Any:
    """Django's date hierarchy, without reading every row."""
    view = copy(changelist)
    view.queryset = DateRange(changelist.queryset, changelist.date_hierarchy)
    return admin_list.date_hierarchy(view)


@register.filter
def with_rows(cells: Sequence[Any], changelist: Any) -> list[tuple[Any, Any]]:
    return list(zip(changelist.result_list, cells, strict=True))


@register.simple_tag(takes_context=True)
def turn_to(context: template.RequestContext, parameter: str, number: int) -> str:
    """Django's `querystring` tag cannot take the parameter's name from a variable."""
    query = context.request.GET.copy()
    query[parameter] = str(number)
    return f"?{query.urlencode()}"


@register.simple_tag(takes_context=True)
def page_of(context: template.RequestContext, rows: Sequence[Any], parameter: str) -> Page[Any]:
    return paged(context.request, rows, _ROWS, parameter)


@register.filter
def permitted(globs: Sequence[str]) -> SafeString:
    return html.say("any tool") if "*" in globs else every_code(globs)


@register.filter
def every_code(names: Sequence[str]) -> SafeString:
    return html.listing(map(html.code, names), most=len(names))
