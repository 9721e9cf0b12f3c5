"""Rebuilding state from the journal alone: to look at the past, and to check the rows against it."""

from collections.abc import Iterator
from typing import Any

from django.db.models import CharField, Exists, OuterRef, Q, Value
from django.db.models.functions import Concat
from msgspec.structs import replace

from approvals.contract import events, state
from approvals.contract.fold import HEADS, agent_of, fold
from approvals.contract.world import World
from approvals.models.projection import Projection
from approvals.models.store import MODELS, OF_A_RUN, PROJECTIONS, companion_table
from audit import journal, jsontext
from audit.format import Draft, payload_data
from audit.models import Entry


def event_of(entry: Entry) -> events.Event:
    event: events.Event = payload_data(entry.payload.text, events.TYPES[entry.type])
    return event


def replay(stream: str, until: int | None = None) -> World:
    """An erased run folds from its erasure alone."""
    world = World()
    entries = journal.read(stream).exclude(payload=None)
    for entry in (entries if until is None else entries.filter(seq__lte=until)).iterator():
        fold(world, Draft(stream, entry.seq, entry.time, entry.type, entry.actor, event_of(entry)))
    return world


def strays() -> Iterator[str]:
    """Rows whose stream has no entries, which no check of a stream would meet."""
    heads = [(MODELS[record], kind, "pk") for kind, record in HEADS.items()]
    for model, kind, field in [*heads, *((model, "run", "run") for model in OF_A_RUN)]:
        stream = Concat(Value(f"{kind}:"), OuterRef(field), output_field=CharField())
        for key in model._default_manager.exclude(Exists(Entry.objects.filter(stream=stream))).values_list(
            "pk", flat=True
        ):
            yield f"{model.__name__} {key} is not in the journal"


def discrepancies(stream: str) -> Iterator[str]:
    """Each way in which the stream's rows differ from the fold of its entries."""
    world = replay(stream)
    erasure = next(world.known(state.Erasure), None)
    agent = erasure.agent if erasure else agent_of(world, stream)
    if Entry.objects.filter(stream=stream).exclude(agent=agent).exists():
        yield f"An entry of {stream} is filed under another agent"
    for model in PROJECTIONS:
        folded = {record.identity: record for record in world.known(model.RECORD)}
        for row in _rows_of(model, stream):
            record = folded.pop(row.record.identity, None)
            if record is None:
                yield f"{model.__name__} {row.record.identity} is not in the journal"
            else:
                yield from _compare(row, record)
        yield from (f"{model.__name__} {identity} has no row" for identity in folded)


def _rows_of(model: type[Projection[Any]], stream: str) -> list[Projection[Any]]:
    kind, _, name = stream.partition(":")
    if model.RECORD is HEADS[kind]:
        return list(model.keyed((name,)))
    if kind == "run" and model in OF_A_RUN:
        return list(model._default_manager.filter(Q(run=name)))
    return []


def _compare(row: Projection[Any], record: state.Record) -> Iterator[str]:
    model = MODELS[type(record)]
    if isinstance(record, state.Run):
        record = replace(record, last_contact_at=row.record.last_contact_at)
    for column, expected in model.columns(record).items():
        if jsontext.dumps(getattr(row, column)) != jsontext.dumps(expected):
            yield f"{model.__name__} {record.identity}: {column} differs from the journal"
    for companion in model.COMPANIONS:
        table, owner = companion_table(model, companion, record)
        rows, stored = companion.rows(record), table._default_manager.filter(**owner).order_by("pk")
        if list(stored.values(*rows[0]) if rows else stored) != rows:
            yield f"{model.__name__} {record.identity}: {companion.relation} differs from the journal"
