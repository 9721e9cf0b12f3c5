"""Filters for the portal's templates. Whatever an agent or a person wrote goes through one of them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django import template
from django.core.paginator import Page
from django.utils import timezone
from django.utils.safestring import SafeString
from msgspec import DecodeError

from approvals import masking
from approvals.admin.pages import paged
from approvals.admin.queries.progress import Progress
from approvals.admin.queries.subjects import steps_at
from approvals.admin.words import outlooks, rules, runs, sleeps, text, timeline, times, values
from approvals.contract.state import Away, Pause, Person, Run, Step, pauses
from approvals.models.store import stored_world
from audit import jsontext

_ROWS = 50
_LABELS = {"ready": "not run", "unsent": "not sent", "dropped": "not needed"}

register = template.Library()

register.filter("text", text.visible)
register.filter("code", text.code)
register.filter("codes", text.codes)
register.filter("listing", text.listing)
register.filter("who", text.who)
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
register.filter("sleep_type", sleeps.sleep_type)
register.filter("sleep_ending", sleeps.sleep_ending)
register.filter("budget_sentence", sleeps.budget_sentence)
register.filter("lines", timeline.lines)


@register.filter
def absence(person: Person) -> Away | None:
    """One whose date has passed stays in the settings, and means nothing."""
    return person.away if person.away and timezone.now() < person.away.until else None


@register.filter
def grace_end(standing: Sequence[Pause]) -> datetime | None:
    return pauses.grace_end(standing, timezone.now())


@register.simple_tag
def agent_state(own: tuple[Pause, ...], of_all: tuple[Pause, ...]) -> str:
    return "active" if not (own or of_all) else "pausing" if grace_end((*own, *of_all)) else "paused"


@register.filter
def is_past(progress: Progress, run: Run) -> bool:
    return progress.is_past(run)


@register.filter
def obstacle(listed: Step) -> str | None:
    """A listed step may be abridged, so one that is `ready` is read whole."""
    world = stored_world()
    return outlooks.obstacle_to(world, world.get(Step, *listed.identity)) if listed.state == "ready" else None


@register.filter
def indented(stored: str) -> str:
    return text.escape_hidden(jsontext.dumps(jsontext.loads(masking.document(stored)), indent=2))


@register.filter
def as_stored(payload: str) -> str:
    try:
        return text.escape_hidden(masking.document(payload))
    except DecodeError:  # the page that reports damage must not be broken by it
        return text.escape_hidden(masking.text(payload))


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


@register.inclusion_tag("portal/parts/pill.html")
def pill(state: str) -> dict[str, str]:
    return {"state": state, "label": _LABELS.get(state, spaced(state))}


@register.inclusion_tag("portal/parts/icon.html")
def icon(name: str) -> dict[str, str]:
    return {"name": name}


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
    return text.say("any tool") if "*" in globs else every_code(globs)


@register.filter
def every_code(names: Sequence[str]) -> SafeString:
    return text.listing(map(text.code, names), most=len(names))
