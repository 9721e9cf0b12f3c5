"""One entry: what it says, what it belongs to, and its bytes."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse

from approvals import access, configfile, models
from approvals.access import Caller
from approvals.actions.auditing.reports.stories import Story, stories
from approvals.admin.pages import show
from approvals.admin.words.text import escape_hidden
from approvals.admin.words.timeline import Line, lines, readable
from approvals.contract import events
from approvals.contract.configuration import Change
from approvals.contract.refusals import NotFound
from approvals.models.store import stored_world
from audit import journal, jsontext
from audit.format import leaf_hash
from audit.models import Entry, Position
from audit.snapshot import snapshot

_CONFIGURED = (events.PersonConfigured, events.AgentConfigured, events.AuditConfigured)
_OF_A_STEP = ("step.", "approval.", "lease.", "vote.")


class Argument(NamedTuple):
    """Each stage holds its value, or is empty where it has none, and says if that is not what was requested."""

    name: str
    stages: list[tuple[str, list[Any], bool]]


def entry_page(request: HttpRequest, caller: Caller, entry_id: int) -> HttpResponse:
    access.require_reader(stored_world(), caller)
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
