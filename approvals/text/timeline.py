"""Journal entries as the lines of a timeline."""

from collections.abc import Iterable
from typing import NamedTuple

from django.utils.safestring import SafeString
from msgspec import MsgspecError

from approvals import models
from approvals.domain import events
from approvals.domain.records import Approval, Step
from approvals.models.replay import event_of
from approvals.selectors.abridged import abridged, steps_at
from approvals.text.events import SENTENCES, About
from approvals.text.html import code, say, who
from approvals.text.values import action, request
from audit.models import Entry

FREEZES = (events.RunPaused.TYPE, events.RunStopped.TYPE)
_CLIENTS_OWN = "agentpause:"  # the memos in which the client keeps its place


class Line(NamedTuple):
    entry: Entry
    sentence: SafeString
    event: events.Event | None = None
    reason: str | None = None
    instruction: str | None = None
    token: str | None = None
    child: str | None = None
    bookkeeping: bool = False
    unsent: tuple[models.Delivery, ...] = ()

    @property
    def run(self) -> str | None:
        kind, _, name = self.entry.stream.partition(":")
        return name if kind == "run" else None

    @property
    def is_freeze(self) -> bool:
        return self.event is not None and self.entry.type in FREEZES


def lines(entries: Iterable[Entry]) -> list[Line]:
    read = [(entry, readable(entry)) for entry in entries]
    tokens = {getattr(event, "token", "") for _, event in read}
    asked = {approval.token: approval for approval in abridged(models.Approval.objects.filter(token__in=tokens))}
    blank = {entry.stream.removeprefix("run:") for entry, _ in read if entry.erased}
    erased = {f"run:{run}" for run in models.Erasure.objects.filter(run__in=blank).values_list("run", flat=True)}
    ended = Entry.objects.filter(stream__in={name for name in blank if ":" in name}, type=events.GrantErased.TYPE)
    erased.update(ended.values_list("stream", flat=True))
    places = {
        entry.pk: (_run_of(entry), _key_in(event)) for entry, event in read if event and entry.stream.startswith("run:")
    }
    steps = steps_at(places.values())
    return [
        _line(entry, event, asked, steps.get(places.get(entry.pk, ()))) if event else _without_data(entry, erased)
        for entry, event in read
    ]


def with_unsent(found: list[Line]) -> list[Line]:
    """For one run's lines: adds the notifications that were queued and never went, which the journal does not know."""
    queued = [line.entry for line in found if isinstance(line.event, events.NotificationQueued)]
    if not queued:
        return found
    made = models.Delivery.objects.filter(run=_run_of(queued[0]), created_at__in={entry.time for entry in queued})
    unsent = list(made.filter(state__in=("unsent", "failed")))

    def of(line: Line) -> tuple[models.Delivery, ...]:
        if not isinstance(event := line.event, events.NotificationQueued):
            return ()
        same = (one for one in unsent if one.created_at == line.entry.time and one.destination in event.destinations)
        return tuple(one for one in same if (one.notice.escalation or one.notice.approval) == event.subject)

    return [line._replace(unsent=of(line)) for line in found]


def _key_in(event: events.Event) -> str:
    """That of the step which it may be about."""
    return next((key for name in ("key", "first_key", "subject") if (key := getattr(event, name, None))), "")


def _run_of(entry: Entry) -> str:
    return entry.stream.removeprefix("run:")


def readable(entry: Entry) -> events.Event | None:
    """The page that reports damage to the log must not be broken by it."""
    try:
        return event_of(entry) if not entry.erased and entry.type in SENTENCES else None
    except MsgspecError:
        return None


def _without_data(entry: Entry, erased: set[str]) -> Line:
    if not entry.erased:
        fate = say('<span class="problem">its data cannot be read.</span>')
    elif entry.stream in erased:
        fate = say("its data was erased.")
    else:
        fate = say('<span class="problem">its data is missing, and no erasure accounts for that.</span>')
    return Line(entry, say("<b>{}</b> recorded {}, and {}", who(entry.actor), code(entry.type), fate))


def _line(entry: Entry, event: events.Event, asked: dict[str, Approval], subject: Step | None) -> Line:
    token = getattr(event, "token", None)
    named = request(asked[token]) if token in asked else action(subject) if subject else code(_key_in(event))
    about = About(entry.stream, named, subject)
    sentence = say("<b>{}</b> {}", who(entry.actor), SENTENCES[entry.type](event, about))
    reason = getattr(event.proposal if isinstance(event, events.StepProposed) else event, "reason", None)
    instruction = getattr(event, "instruction", None) or None
    bookkeeping = isinstance(event, events.MemoStored) and event.key.startswith(_CLIENTS_OWN)
    bookkeeping |= isinstance(event, events.UndoOrdered | events.UndoBelow | events.ReminderPutOff)
    return Line(entry, sentence, event, reason, instruction, token, getattr(event, "child", None), bookkeeping)
