"""Journal entries as the lines of a timeline."""

from collections.abc import Iterable
from typing import NamedTuple

from django.utils.safestring import SafeString
from msgspec import MsgspecError

from approvals import models
from approvals.admin.words.events import SENTENCES, About
from approvals.admin.words.text import code, say, who
from approvals.contract import events
from approvals.models.replay import event_of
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
    keys = dict(models.Approval.objects.filter(token__in=tokens).values_list("token", "key"))
    blank = {entry.stream.removeprefix("run:") for entry, _ in read if entry.erased}
    erased = {f"run:{run}" for run in models.Erasure.objects.filter(run__in=blank).values_list("run", flat=True)}
    return [_line(entry, event, keys) if event else _without_data(entry, erased) for entry, event in read]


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


def _line(entry: Entry, event: events.Event, keys: dict[str, str]) -> Line:
    token = getattr(event, "token", None)
    about = About(entry.stream, code(keys.get(token or "", "")))
    sentence = say("<b>{}</b> {}", who(entry.actor), SENTENCES[entry.type](event, about))
    reason = getattr(event.proposal if isinstance(event, events.StepProposed) else event, "reason", None)
    instruction = getattr(event, "instruction", None) or None
    bookkeeping = isinstance(event, events.MemoStored) and event.key.startswith(_CLIENTS_OWN)
    return Line(entry, sentence, event, reason, instruction, token, getattr(event, "child", None), bookkeeping)
