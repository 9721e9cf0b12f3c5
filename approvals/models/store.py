"""Loading records from their rows, and writing changed records back."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

from django.db.models import Count, Exists, Max, Model, OuterRef, Q, QuerySet
from msgspec.structs import replace

from approvals import models
from approvals.domain import records
from approvals.domain.base import R
from approvals.domain.queries import Query
from approvals.domain.state import State
from approvals.models.projection import Projection, RelatedRows
from audit import statements
from audit.statements import Later, Prepared, Row
from audit.statements.queries import Value

# In an order in which no row refers to a later one.
PROJECTIONS: tuple[type[Projection[Any]], ...] = (
    models.Person,
    models.Agent,
    models.Portal,
    models.Token,
    models.Run,
    models.Memo,
    models.Checkpoint,
    models.Step,
    models.OnceArgument,
    models.Approval,
    models.Escalation,
    models.Sleep,
    models.Signal,
    models.Extension,
    models.Grant,
    models.Tally,
    models.Erasure,
    models.SpentKey,
    models.LegalHold,
)
MODELS = {model.RECORD: model for model in PROJECTIONS}
_ORDER: dict[type[Model], int] = {model: place for place, model in enumerate(PROJECTIONS)}
OF_A_RUN = [model for model in PROJECTIONS if "run" in model.RECORD.__struct_fields__]
_MOST_ALIKE = 50
Read = tuple[Prepared, tuple[Value, ...]]
_paused_names = Prepared(
    lambda: (
        models.Agent.objects.filter(paused=True)
        .values_list("name")
        .union(models.Portal.objects.exclude(pauses=()).values_list("id"), all=True)
    )
)
ANY_PAUSE: Read = (_paused_names, ())


def stored_state() -> State:
    return State(Database())


def as_records(rows: Iterable[Projection[R]]) -> list[R]:
    if isinstance(rows, QuerySet):
        return [rows.model.record_of(values) for values in rows.model.record_values(rows)]
    return [row.record for row in rows]


def as_partial_records(rows: QuerySet[Any], omit: tuple[str, ...]) -> list[Any]:
    """With None in place of the omitted fields, which are not read."""
    return [rows.model.record_of(values) for values in rows.model.record_values(rows, omit)]


def descendants(run_id: str) -> QuerySet[models.Run]:
    return models.Run.objects.filter(ancestry__ancestor=run_id)


def steps_of_tree(run: records.Run) -> QuerySet[models.Step]:
    """The run's steps, and those of the runs under it."""
    if not run.children:
        return models.Step.objects.filter(run=run.id)
    return models.Step.objects.filter(run__in=subtree(run).values("id"))


def subtree(run: records.Run) -> QuerySet[models.Run]:
    tree = models.Run.objects.filter(root=run.root)
    return tree.filter(Q(id=run.id) | Q(id__in=descendants(run.id).values("id"))) if run.parent else tree


def under(agent: str, run: str) -> Q:
    """Rows of the agent and of its subagents. `run` is the field that holds a row's run."""
    return Q(agent=agent) | Q(Exists(models.Ancestry.objects.filter(run=OuterRef(run), ancestor__agent=agent)))


def by_key(kind: type[records.Record], *key: str) -> Read:
    return _by_key(kind), key


@cache
def _by_key(kind: type[records.Record]) -> Prepared:
    model = MODELS[kind]
    return Prepared(lambda *key: model.record_values(model._default_manager.filter(**model.key_columns(key))))


def read_of(query: Query[Any]) -> Read:
    """Its texts and times are the statement's parameters. The rest of it is compiled in, once."""
    shape = tuple((lookup, ... if isinstance(value, str | datetime) else value) for lookup, value in query.conditions)
    values = tuple(value for _, value in query.conditions if isinstance(value, str | datetime))
    return _prepared(replace(query, conditions=shape)), values


@lru_cache(maxsize=512)
def _prepared(shape: Query[Any]) -> Prepared:
    def build(*placeholders: Any) -> QuerySet[Any, Any]:
        given = iter(placeholders)
        conditions = tuple((lookup, next(given) if value is ... else value) for lookup, value in shape.conditions)
        return MODELS[shape.kind].record_values(rows_of(replace(shape, conditions=conditions)), shape.omit)

    return Prepared(build)


def rows_of(query: Query[Any]) -> QuerySet[Any]:
    model = MODELS[query.kind]
    rows = model._default_manager.filter(*(_as_filter(model, *condition) for condition in query.conditions))
    return rows.order_by(*query.order)[: query.limit]


def _as_filter(model: type[Projection[Any]], lookup: str, value: Any) -> Q:
    if lookup == "under":
        return under(value, "pk" if model is models.Run else "run")
    if lookup.endswith("__not"):
        return ~Q(**{lookup.removesuffix("__not"): value})
    if lookup.endswith("__has"):
        *path, field, _ = lookup.split("__")
        related = next(rows for rows in (models.Run if path else model).RELATED_ROWS if rows.source == field)
        lookup = "__".join([*path, related.relation, related.column])
    return Q(**{lookup: value})


class Database:
    """The source of the stored state."""

    def __init__(self) -> None:
        self._expected: dict[Read, Later] = {}

    def expect(self, reads: Iterable[Read]) -> None:
        """Sends reads that a command is likely to make, so that they can share a round trip. They change no answer."""
        self._expected |= {(query, values): query.later(*values) for query, values in reads}

    def treat_as_missing(self, kind: type[records.Record], *key: str) -> None:
        self._expected[by_key(kind, *key)] = list

    def load(self, kind: type[R], key: records.Key) -> R | None:
        rows = self._rows(by_key(kind, *key))
        found: R | None = MODELS[kind].record_of(rows[0]) if rows else None
        return found

    def select(self, query: Query[R]) -> Iterable[R]:
        return map(MODELS[query.kind].record_of, self._rows(read_of(query)))

    def any_agent_is_paused(self) -> bool:
        return bool(self._rows(ANY_PAUSE))

    def agents_in_tree(self, root: str) -> Iterable[str]:
        return models.Run.objects.filter(root=root).order_by().values_list("agent", flat=True).distinct()

    def last_grants(self, run_id: str) -> dict[str, datetime]:
        granted = models.Step.objects.filter(run=run_id).exclude(granted_at=None)
        return {str(tool): at for tool, at in granted.values_list("tool").annotate(Max("granted_at")).order_by("tool")}

    def once_steps_sharing(self, digests: list[str], signature: str, same_signature: bool) -> Iterable[records.Key]:
        rows = models.OnceArgument.objects
        # Counting reads every step that shares a common value, such as a currency. Two seeks mostly spare that.
        for others in (rows.filter(signature__lt=signature), rows.filter(signature__gt=signature)):
            if others.filter(digest=digests[0]).exists():
                yield from _most_shared(others, digests)
        own = rows.filter(signature=signature)
        if same_signature and all(own.filter(digest=digest).exists() for digest in digests):
            yield from _most_shared(own, digests)

    def _rows(self, read: Read) -> list[Row]:
        query, values = read
        return (self._expected.pop(read, None) or query.later(*values))()


def _most_shared(rows: QuerySet[models.OnceArgument], digests: list[str]) -> list[records.Key]:
    """The tool's own digest counts only for a call that has no values."""
    sharing = rows.filter(digest__in=digests[1:] or digests).values_list("run", "key").annotate(shared=Count("pk"))
    return [(run, key) for run, key, _ in sharing.order_by("-shared")[:_MOST_ALIKE]]


def remove_runs(run_ids: list[str]) -> None:
    """Delete every row of these runs, and of the notifications about them."""
    tables: list[type[Model]] = [*OF_A_RUN, models.Delivery, models.Ancestry]
    for table in tables:
        table._default_manager.filter(run__in=run_ids).delete()
    models.Run.objects.filter(id__in=run_ids).delete()


def save(changes: Iterable[tuple[records.Record | None, records.Record]]) -> None:
    """Updates go first: closing an approval must precede opening its successor."""
    new_rows: dict[type[Model], list[dict[str, Any]]] = defaultdict(list)
    for before, after in changes:
        model = MODELS[type(after)]
        if before is None:
            new_rows[model].append(model.columns(after))
        elif changed := model.changed_columns(before, after):
            statements.update(model, model.key_columns(after.identity), changed)
        for related in model.RELATED_ROWS:
            if before is None or getattr(before, related.source) != getattr(after, related.source):
                table, column = related_table(model, related)
                owner = {column: after.identity[0]}
                if before is not None and related.rows(before):
                    statements.delete(table, owner)
                new_rows[table] += [owner | row for row in related.rows(after)]
    for table in sorted(new_rows, key=lambda table: _ORDER.get(table, len(_ORDER))):
        statements.insert(table, new_rows[table])


def related_table(model: type[Projection[Any]], related: RelatedRows) -> tuple[type[Model], str]:
    """The companion's model, and its column for the row that it belongs to."""
    relation: Any = model._meta.get_field(related.relation)
    return relation.related_model, relation.field.attname
