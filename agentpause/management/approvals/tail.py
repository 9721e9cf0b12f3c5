from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

from agentpause.management import ids, tailing
from agentpause.management.approvals import selection, words
from agentpause.management.arguments import add_json
from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import as_json, printable, when
from approvals import models
from approvals.admin.words.text import plain
from approvals.admin.words.values import request
from approvals.api import responses
from approvals.contract import events
from approvals.contract.state import Approval
from audit.models import Entry

HELP = "print the pending approvals, then each that is requested, voted on or closed"
_CHANGES = [name for name in events.TYPES if name.startswith("approval.") and name != events.ApprovalEscalated.TYPE]


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_filters(parser)
    add_json(parser, "each approval on a line")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    rows, arrivals = selection.selected(command.operator, options), tailing.Arrivals()
    tokens: Iterable[str] = rows.filter(status="pending").order_by("requested_at").values_list("token", flat=True)
    # An approval is read after its entry, so it may already show a change whose entry the next round brings.
    shown: set[tuple[str, str]] = set()
    while True:
        shown_before, shown = shown, set()
        for approval in _read(rows, tokens):
            shown.add(state := (approval.token, words.status(approval)))
            if state not in shown_before:
                command.say(as_json(responses.approval(approval)) if options["json"] else _line(approval))
        tailing.wait()
        changes = tailing.load(Entry.objects.filter(type__in=_CHANGES), arrivals.take())
        tokens = dict.fromkeys(entry.data["token"] for some in changes for entry in some if not entry.erased)


def _read(rows: QuerySet[models.Approval], tokens: Iterable[str]) -> Iterator[Approval]:
    """One at a time, since each may be as large as a request."""
    return (row.record for token in tokens for row in rows.filter(token=token))


def _line(approval: Approval) -> str:
    changed_at = approval.closed_at or max([approval.requested_at, *(vote.at for vote in approval.votes)])
    agent = words.agents_of([approval])[approval.run]
    said = f"{words.status(approval)}: {agent} asks {'' if approval.question else 'to run '}{plain(request(approval))}"
    return printable(f"{when(changed_at)}  {ids.short(approval.token)}  {said}")
