"""The audit log: whether it can be trusted, what it says, and each entry with its bytes."""

from datetime import timedelta
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils import timezone

from approvals import access, configfile, models
from approvals.access import Caller
from approvals.admin.changelists import AgentFilter, ReadOnlyAdmin, choice_filter
from approvals.admin.forms.audit import FilterBar
from approvals.admin.pages import route, show
from approvals.commands import evidence
from approvals.domain import events
from approvals.domain.refusals import NotFound
from approvals.domain.state import State
from approvals.domain.team.configuration import Change
from approvals.models.store import stored_state
from approvals.selectors import log_search
from approvals.selectors.log_search import Mark
from approvals.selectors.stories import Story, stories
from approvals.text import times
from approvals.text.html import code, escape_hidden, say, who
from approvals.text.timeline import Line, lines, readable
from audit import journal, jsontext
from audit.format import leaf_hash
from audit.models import Entry, Position
from audit.rows import snapshot

_SEALED_WITHIN = timedelta(minutes=2)


@admin.register(Entry)
class EntryAdmin(ReadOnlyAdmin):
    """Who wrote what kind of entry, and when. `log` has the sentences, and searches the payloads."""

    path, heading, icon = "audit/entries/", "Audit log", "clock"
    tabs = (
        ("Entries", "audit_log"),
        ("Table", "audit_entry_changelist"),
        ("Report and export", "audit_downloads"),
        ("Retention and holds", "legal_holds"),
    )
    about = "Every entry, with who wrote it and where."
    when_empty = "Every change to the portal appears here."
    list_display = ("kind", "actor", "place", "written")
    list_filter = (
        choice_filter("type", sorted(events.TYPES)),
        choice_filter("by", ("person", "agent", "system"), "actor_kind"),
        AgentFilter,
    )
    date_hierarchy = "time"
    ordering = ("-time", "-id")
    sortable_by = ("kind", "written")  # each has an index

    def visible(self, state: State, caller: Caller) -> QuerySet[Any]:
        access.require_reader(state, caller)
        return Entry.objects.all()

    def page_of(self, row: Entry) -> str:
        return reverse("admin:audit_entry", args=[row.pk])

    def pages(self) -> list[URLPattern]:
        return [route("<int:entry_id>/", entry_page, "audit_entry")]

    @admin.display(description="Type", ordering="type")
    def kind(self, row: Entry) -> str:
        return code(row.type)

    @admin.display(description="By")
    def actor(self, row: Entry) -> str:
        return who(row.actor)

    def place(self, row: Entry) -> str:
        return say("{}, entry {}", code(row.stream), row.seq)

    @admin.display(ordering="time")
    def written(self, row: Entry) -> str:
        return times.when(row.time)


def log(request: HttpRequest, caller: Caller) -> HttpResponse:
    status = evidence.status(caller)
    bar, asked = FilterBar(request.GET, "before", "far"), request.GET.get("before")
    before = _mark(asked) if asked else None
    if asked and not before:
        bar.problems["before"] = f"There is no entry “{asked[:40]}”."
    context: dict[str, Any] = {
        "standing": status,
        "lagging": status.unsealed_since and timezone.now() - status.unsealed_since > _SEALED_WITHIN,
        "bar": bar,
        "before": before,
    }
    if bar.problems:
        return show(request, "audit/log", "Audit log", 400, **context)
    far = bool(before) and "far" in request.GET  # never on the newest page, which is fetched at every change
    found = log_search.page(caller, bar.filters, before, far=far)
    older = urlencode({**bar.given, "before": found.older.id}) if found.older else None
    return show(request, "audit/log", "Audit log", found=found, lines=lines(found.entries), older=older, **context)


def verify(request: HttpRequest, caller: Caller) -> HttpResponse:
    if request.method == "POST":
        evidence.request_verification(caller)
    return redirect("admin:audit_log")


def _mark(text: str) -> Mark | None:
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        return None
    found = Entry.objects.filter(id=int(text)).values_list("time", "id").first()
    return Mark(*found) if found else None


_CONFIGURED = (events.PersonConfigured, events.AgentConfigured, events.AuditConfigured)
_OF_A_STEP = ("step.", "approval.", "lease.", "vote.")


class Argument(NamedTuple):
    """Each stage holds its value, or is empty where it has none, and says if that is not what was requested."""

    name: str
    stages: list[tuple[str, list[Any], bool]]


def entry_page(request: HttpRequest, caller: Caller, entry_id: int) -> HttpResponse:
    access.require_reader(stored_state(), caller)
    entry = Entry.objects.select_related("payload").filter(id=entry_id).first()
    if entry is None:
        raise NotFound("entry")
    around = Entry.objects.filter(stream=entry.stream, seq__in=[entry.seq - 1, entry.seq + 1])
    ids = dict(around.values_list("seq", "id"))
    neighbours: dict[str, Any] = {"earlier": ids.get(entry.seq - 1), "later": ids.get(entry.seq + 1)}
    return show(request, "audit/entry", "Audit log entry", **neighbours, **details(entry))


def details(entry: Entry) -> dict[str, Any]:
    [line] = lines([entry])
    story = _story(line)
    return {
        "entry": entry,
        "lines": [line],
        "line": line,
        "story": story,
        "arguments": _arguments(story) if story else [],
        "index": Position.objects.filter(entry=entry).values_list("index", flat=True).first(),
        "leaf_hash": leaf_hash(entry.text),
        "entry_text": escape_hidden(entry.text),
        **_configuration(line),
    }


def _story(line: Line) -> Story | None:
    if line.event is None or not line.entry.type.startswith(_OF_A_STEP):
        return None
    with snapshot():
        asked = models.Approval.objects.filter(token=line.token).values_list("key", flat=True)
        row = models.Step.objects.filter(run=line.run, key=getattr(line.event, "key", None) or asked.first()).first()
        try:
            return stories([row.record])[0] if row else None
        except ValueError:  # damage to another entry must not hide this one
            return None


def _arguments(story: Story) -> list[Argument]:
    requested = story.step.proposal.args or {}
    stages = {"Requested": requested, "Approved": story.approved_args, "Executed": story.executed_args}

    def held(args: dict[str, Any] | None, name: str) -> list[Any]:
        return [args[name]] if args and name in args else []

    def stage(label: str, name: str) -> tuple[str, list[Any], bool]:
        value, first = held(stages[label], name), held(requested, name)
        return label, value, stages[label] is not None and jsontext.dumps(value) != jsontext.dumps(first)

    names = {name: None for args in stages.values() for name in args or {}}
    return [Argument(name, [stage(label, name) for label in stages]) for name in names]


def _configuration(line: Line) -> dict[str, Any]:
    entry, event = line.entry, line.event
    if not isinstance(event, _CONFIGURED):
        return {}
    previous = journal.read(entry.stream).filter(type=entry.type, seq__lt=entry.seq).last()
    before = readable(previous) if previous else None
    kind, _, name = entry.stream.partition(":")
    changed = configfile.diff(Change(kind, name, getattr(before, "settings", None), event.settings))
    return {"configured": True, "previous": previous if before else None, "diff": changed}
