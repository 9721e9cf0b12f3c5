"""Rebuilding state from the journal alone: to look at the past, and to check the rows against it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import CharField, Exists, OuterRef, QuerySet, Value
from django.db.models.functions import Concat
from msgspec.structs import replace

from approvals.contract import events, state
from approvals.contract.fold import HEADS, agent_of, fold
from approvals.contract.world import World
from approvals.models.projection import Companion, Projection
from approvals.models.store import MODELS, OF_A_RUN, PROJECTIONS, companion_table
from audit import journal, jsontext
from audit.format import Actor, Draft, payload_data
from audit.models import Entry

_KEYS_AT_ONCE = 500


def event_of(entry: Entry) -> events.Event:
    event: events.Event = payload_data(entry.payload.text, events.TYPES[entry.type])
    return event


def replay(stream: str, until: int | None = None) -> World:
    entries = journal.read(stream)
    return _folded(entries if until is None else entries.filter(seq__lte=until))


def _folded(entries: QuerySet[Entry]) -> World:
    """An erased run folds from its erasure alone."""
    world = World()
    columns = ("stream", "seq", "time", "type", "actor_kind", "actor_name", "payload__text")
    for stream, seq, time, kind, *actor, payload in entries.exclude(payload=None).values_list(*columns).iterator():
        fold(world, Draft(stream, seq, time, kind, Actor(*actor), payload_data(payload, events.TYPES[kind])))
    return world


def strays() -> Iterator[str]:
    """Rows whose stream has no entries, which no check of a stream would meet."""
    heads = [(MODELS[record], kind, "pk") for kind, record in HEADS.items()]
    for model, kind, field in [*heads, *((model, "run", "run") for model in OF_A_RUN)]:
        stream = Concat(Value(f"{kind}:"), OuterRef(field), output_field=CharField())
        unexplained = model._default_manager.exclude(Exists(Entry.objects.filter(stream=stream)))
        for key in unexplained.values_list("pk", flat=True):
            yield f"{model.__name__} {key} is not in the journal"


def discrepancies(*streams: str) -> Iterator[str]:
    """Each way in which the streams' rows differ from the fold of their entries. Many cost no more queries than one."""
    entries = Entry.objects.filter(stream__in=streams)
    world = _folded(entries.order_by("stream", "seq"))
    for stream, agent in entries.values_list("stream", "agent").distinct():
        erasure = world.find(state.Erasure, stream.removeprefix("run:"))
        if agent != (erasure.agent if erasure else agent_of(world, stream)):
            yield f"An entry of {stream} is filed under another agent"
    names: dict[type[state.Record], list[str]] = defaultdict(list)
    for kind, _, name in (stream.partition(":") for stream in streams):
        names[HEADS[kind]].append(name)
    for model in PROJECTIONS:
        field, wanted = ("run", names[state.Run]) if model in OF_A_RUN else ("pk", names[model.RECORD])
        if wanted:
            yield from _compare_table(model, model._default_manager.filter(**{f"{field}__in": wanted}), world)


def _compare_table(model: type[Projection[Any]], rows: Iterable[Projection[Any]], world: World) -> Iterator[str]:
    folded = {record.identity: record for record in world.known(model.RECORD)}
    matched = []
    for row in rows:
        stored = row.record
        if (record := folded.pop(stored.identity, None)) is None:
            yield f"{_named(model, stored.identity)} is not in the journal"
            continue
        matched.append(record)
        if isinstance(record, state.Run):
            record = replace(record, last_contact_at=stored.last_contact_at)
        expected = model.columns(record)
        found = {column: getattr(row, column) for column in expected}
        if jsontext.dumps(found) != jsontext.dumps(expected):
            for column in (c for c in expected if jsontext.dumps(found[c]) != jsontext.dumps(expected[c])):
                yield f"{_named(model, record.identity)}: {column} differs from the journal"
    yield from (f"{_named(model, identity)} has no row" for identity in folded)
    for companion in model.COMPANIONS if matched else ():
        yield from _compare_companions(model, companion, matched)


def _compare_companions(model: type[Projection[Any]], companion: Companion, records: list[Any]) -> Iterator[str]:
    table, owner = companion_table(model, companion)
    stored = defaultdict(list)
    for batch in range(0, len(records), _KEYS_AT_ONCE):
        keys = [record.identity[0] for record in records[batch : batch + _KEYS_AT_ONCE]]
        for row in table._default_manager.filter(**{f"{owner}__in": keys}).order_by("pk").values():
            stored[row.pop(owner)].append({column: value for column, value in row.items() if column != "id"})
    for record in records:
        if stored[record.identity[0]] != companion.rows(record):
            yield f"{_named(model, record.identity)}: {companion.relation} differs from the journal"


def _named(model: type[Projection[Any]], identity: state.Key) -> str:
    return " ".join((model.__name__, *identity))
