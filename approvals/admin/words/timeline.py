"""Journal entries as the lines of a timeline."""

from collections.abc import Iterable
from typing import NamedTuple

from django.utils.safestring import SafeString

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
    reason: str | None
    instruction: str | None
    token: str | None
    child: str | None
    bookkeeping: bool

    @property
    def run(self) -> str | None:
        kind, _, name = self.entry.stream.partition(":")
        return name if kind == "run" else None

    @property
    def is_freeze(self) -> bool:
        return self.entry.type in FREEZES


def lines(entries: Iterable[Entry]) -> list[Line]:
    read = [(entry, event_of(entry)) for entry in entries]
    tokens = {getattr(event, "token", "") for _, event in read}
    keys = dict(models.Approval.objects.filter(token__in=tokens).values_list("token", "key"))
    return [_line(entry, event, keys) for entry, event in read]


def _line(entry: Entry, event: events.Event, keys: dict[str, str]) -> Line:
    token = getattr(event, "token", None)
    about = About(entry.stream, code(keys.get(token or "", "")))
    sentence = say("<b>{}</b> {}", who(entry.actor), SENTENCES[entry.type](event, about))
    reason = getattr(event.proposal if isinstance(event, events.StepProposed) else event, "reason", None)
    instruction = getattr(event, "instruction", None) or None
    bookkeeping = isinstance(event, events.MemoStored) and event.key.startswith(_CLIENTS_OWN)
    return Line(entry, sentence, reason, instruction, token, getattr(event, "child", None), bookkeeping)
