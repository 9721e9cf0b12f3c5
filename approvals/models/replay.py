"""Rebuilding state from the journal alone: to look at the past, and to check the rows against it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from django.db.models import CharField, Exists, F, Model, OuterRef, QuerySet, Value
from django.db.models.functions import Concat
from django.db.models.lookups import In
from msgspec.structs import replace

from approvals.domain import events, records
from approvals.domain.fold import HEADS, agent_of, fold
from approvals.domain.state import State
from approvals.models.projection import Projection, RelatedRows
from approvals.models.store import MODELS, OF_A_RUN, PROJECTIONS, related_table
from audit import journal, jsontext
from audit.format import Actor, Draft, payload_data
from audit.models import Entry
from audit.statements import Prepared

_KEYS_AT_ONCE = 500


def event_of(entry: Entry) -> events.Event:
    event: events.Event = payload_data(entry.payload.text, events.TYPES[entry.type])
    return event


def replay(stream: str, until: int | None = None) -> State:
    entries = journal.read(stream)
    return _folded(entries if until is None else entries.filter(seq__lte=until))


def _folded(entries: QuerySet[Entry]) -> State:
    """An erased run folds from its erasure alone."""
    state = State()
    columns = ("stream", "seq", "time", "type", "actor_kind", "actor_name", "payload__text")
    for stream, seq, time, kind, *actor, payload in entries.exclude(payload=None).values_list(*columns).iterator():
        fold(state, Draft(stream, seq, time, kind, Actor(*actor), payload_data(payload, events.TYPES[kind])))
    return state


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
    state = _folded(Entry.objects.filter(stream__in=streams).order_by("stream", "seq"))
    for stream, agent in dict.fromkeys(map(tuple, _rows(Entry, "stream", streams, ("stream", "agent")))):
        erasure = state.find(records.Erasure, stream.removeprefix("run:"))
        if agent != (erasure.agent if erasure else agent_of(state, stream)):
            yield f"An entry of {stream} is filed under another agent"
    names: dict[type[records.Record], list[str]] = defaultdict(list)
    for kind, _, name in (stream.partition(":") for stream in streams):
        names[HEADS[kind]].append(name)
    for model in PROJECTIONS:
        field, wanted = ("run", names[records.Run]) if model in OF_A_RUN else ("pk", names[model.RECORD])
        if wanted:
            yield from _compare_table(model, field, wanted, state)


def _rows(table: type[Model], field: str, keys: Sequence[str], columns: tuple[str, ...]) -> Iterator[Sequence[Any]]:
    for batch in (keys[start : start + _KEYS_AT_ONCE] for start in range(0, len(keys), _KEYS_AT_ONCE)):
        yield from _query(table, field, columns, len(batch))(*batch)


@lru_cache(maxsize=1024)
def _query(table: type[Model], field: str, columns: tuple[str, ...], how_many: int) -> Prepared:
    """Building one takes several times as long as running it, and the tests check every write."""
    rows = table._default_manager.order_by("pk")
    return Prepared(lambda *keys: rows.filter(In(F(field), keys)).values_list(*columns))


def _compare_table(model: type[Projection[Any]], field: str, keys: list[str], state: State) -> Iterator[str]:
    fields = model.RECORD.__struct_fields__
    columns = tuple(map(model.column, (*fields, *model.DERIVED)))
    folded = {record.identity: record for record in state.known(model.RECORD)}
    matched = []
    for row in _rows(model, field, keys, columns):
        stored = model.record_of(row[: len(fields)])
        if (record := folded.pop(stored.identity, None)) is None:
            yield f"{_named(model, stored.identity)} is not in the journal"
            continue
        matched.append(record)
        if isinstance(record, records.Run):
            record = replace(record, last_contact_at=stored.last_contact_at)
        expected = model.columns(record)
        found = dict(zip(columns, row, strict=True))
        if jsontext.dumps(found) != jsontext.dumps(expected):
            for column in (c for c in expected if jsontext.dumps(found[c]) != jsontext.dumps(expected[c])):
                yield f"{_named(model, record.identity)}: {column} differs from the journal"
    yield from (f"{_named(model, identity)} has no row" for identity in folded)
    for related in model.RELATED_ROWS if matched else ():
        yield from _compare_related_rows(model, related, matched)


def _compare_related_rows(model: type[Projection[Any]], related: RelatedRows, records: list[Any]) -> Iterator[str]:
    table, owner = related_table(model, related)
    stored = defaultdict(list)
    columns = tuple(field.attname for field in table._meta.concrete_fields if field.attname not in ("id", owner))
    for key, *values in _rows(table, owner, [record.identity[0] for record in records], (owner, *columns)):
        stored[key].append(dict(zip(columns, values, strict=True)))
    for record in records:
        if stored[record.identity[0]] != related.rows(record):
            yield f"{_named(model, record.identity)}: {related.relation} differs from the journal"


def _named(model: type[Projection[Any]], identity: records.Key) -> str:
    return " ".join((model.__name__, *identity))
