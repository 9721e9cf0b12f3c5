"""Loading records from their rows, and writing changed records back."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from django.db.models import Exists, Max, Model, OuterRef, Q, QuerySet

from approvals import models
from approvals.contract import state
from approvals.contract.source import Source
from approvals.contract.state.record import R
from approvals.contract.state.steps import OPEN_STATES
from approvals.contract.world import World
from approvals.models import prepared
from approvals.models.projection import Companion, Projection
from audit import statements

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
Read = tuple[prepared.Records[Any] | statements.Prepared, tuple[str, ...]]
ANY_PAUSE: Read = (prepared.paused_names, ())


def stored_world() -> World:
    return World(Database())


def records(rows: Iterable[Projection[R]]) -> list[R]:
    if isinstance(rows, QuerySet):
        return [rows.model.record_of(values) for values in rows.model.record_values(rows)]
    return [row.record for row in rows]


def sleeps_without_data(rows: QuerySet[models.Sleep]) -> Iterable[state.Sleep]:
    """Enough to work out a budget. Notes, data and obligations may be large, and are left empty."""
    for row in rows.defer("notes", "data", "obligations"):
        vars(row).update(notes=None, data=None, obligations=())
        yield row.record


def descendants(run_id: str) -> QuerySet[models.Run]:
    return models.Run.objects.filter(ancestry__ancestor=run_id)


def steps_of_tree(run: state.Run) -> QuerySet[models.Step]:
    """The run's steps, and those of the runs under it."""
    if not run.children:
        return models.Step.objects.filter(run=run.id)
    return models.Step.objects.filter(run__in=subtree(run).values("id"))


def subtree(run: state.Run) -> QuerySet[models.Run]:
    tree = models.Run.objects.filter(root=run.root)
    return tree.filter(Q(id=run.id) | Q(id__in=descendants(run.id).values("id"))) if run.parent else tree


def under(agent: str, run: str) -> Q:
    """Rows of the agent and of its subagents. `run` is the field that holds a row's run."""
    return Q(agent=agent) | Q(Exists(models.Ancestry.objects.filter(run=OuterRef(run), ancestor__agent=agent)))


def by_key(kind: type[state.Record], *key: str) -> Read:
    return prepared.by_key(MODELS[kind]), key


class Database(Source):
    def __init__(self) -> None:
        self._expected: dict[Read, Callable[[], list[Any]]] = {}

    def expect(self, reads: Iterable[Read]) -> None:
        """Reads that a command is likely to make, so that they can share a round trip. They change no answer."""
        self._expected |= {(query, values): query.later(*values) for query, values in reads}

    def overlook(self, kind: type[state.Record], *key: str) -> None:
        """Loading this record will find nothing."""
        self._expected[by_key(kind, *key)] = list

    def _read(self, query: prepared.Records[R], *values: str) -> list[R]:
        return (self._expected.pop((query, values), None) or query.later(*values))()

    def load(self, kind: type[R], key: state.Key) -> R | None:
        found: list[R] = self._read(prepared.by_key(MODELS[kind]), *key)
        return found[0] if found else None

    def runs_keyed(self, agent: str, parent: str | None, key: str) -> Iterable[state.Run]:
        return (
            self._read(prepared.child_run, agent, parent, key) if parent else self._read(prepared.root_run, agent, key)
        )

    def active_runs(self) -> Iterable[state.Run]:
        return records(models.Run.objects.filter(active=True))

    def active_descendants(self, run: state.Run, limit: int | None = None) -> Iterable[state.Run]:
        return records(descendants(run.id).filter(active=True).order_by("opened_at")[:limit])

    def active_runs_under(self, agent: str) -> Iterable[state.Run]:
        return records(models.Run.objects.filter(under(agent, "pk"), active=True))

    def unstopped_descendants(self, run: state.Run, limit: int) -> Iterable[state.Run]:
        return prepared.unstopped_descendants(limit)(run.root, run.id)

    def once_steps(self, key: str) -> Iterable[state.Step]:
        return self._read(prepared.once_steps, key)

    def agents_in_tree(self, root: str) -> Iterable[str]:
        return models.Run.objects.filter(root=root).order_by().values_list("agent", flat=True).distinct()

    def refused_approvals(self, run: state.Run) -> Iterable[state.Approval]:
        return prepared.refused_approvals(run.id)

    def erasures(self, granted_since: datetime) -> Iterable[state.Erasure]:
        return records(models.Erasure.objects.filter(granted_at__gt=granted_since))

    def done_steps(self, run: state.Run) -> Iterable[state.Step]:
        return records(steps_of_tree(run).filter(state="done"))

    def undone_steps(self, run: state.Run) -> Iterable[state.Step]:
        return records(steps_of_tree(run).filter(undone=True)[:1])

    def unpaused_descendants(self, run: state.Run, limit: int) -> Iterable[state.Run]:
        return prepared.unpaused_descendants(limit)(run.root, run.id)

    def runs_with_undos(self, root: str) -> Iterable[state.Run]:
        return records(models.Run.objects.filter(~Q(undo_queue=()) | Q(undo_below=True), root=root, active=True))

    def runs_taken_over_by(self, username: str) -> Iterable[state.Run]:
        takeovers = models.Ownership.objects.filter(person=username, how="took_over")
        return records(models.Run.objects.filter(id__in=takeovers.values("run"), owner=username))

    def any_agent_is_paused(self) -> bool:
        return bool((self._expected.pop(ANY_PAUSE, None) or prepared.paused_names)())

    def paused_agents(self) -> Iterable[state.Agent]:
        return records(models.Agent.objects.filter(paused=True))

    def cleared_steps(self, agent: str) -> Iterable[state.Step]:
        ready = models.Step.objects.filter(under(agent, "run"), run__active=True, state="ready")
        return records(ready.exclude(approval=None))

    def sleeps_charged(self, run: state.Run, since: datetime | None, shared: bool) -> Iterable[state.Sleep]:
        sleeps = models.Sleep.objects.filter(Q(agent=run.agent) if shared else Q(run=run.id))
        return sleeps_without_data(sleeps.filter(Q(entered_at__gt=since) | Q(state="dormant")) if since else sleeps)

    def extensions(self, run: state.Run, since: datetime | None, shared: bool) -> Iterable[state.Extension]:
        extensions = models.Extension.objects.filter(Q(agent=run.agent) if shared else Q(run=run.id))
        return records(extensions.filter(extended_at__gt=since) if since else extensions)

    def open_escalations_to(self, username: str) -> Iterable[state.Escalation]:
        return records(models.Escalation.objects.filter(status="open", told__person=username))

    def administrators(self) -> Iterable[state.Person]:
        return prepared.administrators()

    def agents(self) -> Iterable[state.Agent]:
        return records(models.Agent.objects.all())

    def agents_owned_by(self, username: str) -> Iterable[state.Agent]:
        return records(models.Agent.objects.filter(owner=username))

    def members(self, group: str) -> Iterable[state.Person]:
        return records(models.Person.objects.filter(memberships__group=group))

    def tokens_of(self, username: str) -> Iterable[state.Token]:
        return records(models.Token.objects.filter(Q(person=username) | Q(acts_for=username)))

    def working_tokens(self, agent: str, now: datetime) -> Iterable[state.Token]:
        return records(prepared.valid_tokens(now).filter(agent=agent, scope="full")[:1])

    def unused_steps(self) -> Iterable[state.Step]:
        open_steps = models.Step.objects.filter(run__active=True, state__in=OPEN_STATES)
        return records(open_steps.exclude(approval=None).order_by("id"))

    def usable_grants(self, now: datetime, agent: str) -> Iterable[state.Grant]:
        return prepared.usable_grants(agent, now)

    def grants_made_since(self, agent: str, since: datetime) -> Iterable[state.Grant]:
        return records(models.Grant.objects.filter(agent=agent, created_at__gte=since))

    def approvals_of(self, run: state.Run) -> Iterable[state.Approval]:
        return records(models.Approval.objects.filter(run=run.id))

    def grants_by(self, username: str) -> Iterable[state.Grant]:
        return records(models.Grant.objects.filter(author=username, revoked_at=None))

    def window_ends(self, bucket: str, now: datetime) -> Iterable[state.Tally]:
        tallies = models.Tally.objects.filter(bucket=bucket).order_by("until", "position")
        last = records(tallies.reverse()[:1])
        return last + records(tallies.filter(until__gt=now)[:1]) if last and last[0].until > now else last

    def superseded_tallies(self, bucket: str, now: datetime) -> Iterable[state.Tally]:
        return records(models.Tally.objects.filter(bucket=bucket, superseded=True, until__gt=now))

    def namesakes(self, username: str) -> Iterable[state.Person]:
        return records(models.Person.in_any_case("username", username))

    def granted_under(self, agent: str, since: datetime) -> Iterable[state.Step]:
        return records(models.Step.objects.filter(under(agent, "run"), granted_at__gt=since))

    def spent_keys(self, digest: str) -> Iterable[state.SpentKey]:
        return self._read(prepared.spent_keys, digest)

    def legal_holds(self) -> Iterable[state.LegalHold]:
        return records(models.LegalHold.objects.filter(lifted_at=None).order_by("placed_at"))

    def descendants(self, run: state.Run) -> Iterable[state.Run]:
        return records(descendants(run.id).order_by("opened_at")) if run.children else ()

    def remains(self, run: state.Run, now: datetime) -> tuple[list[state.Step], list[state.Tally], dict[str, datetime]]:
        tallies = models.Tally.objects.filter(run=run.id, until__gt=now)
        steps = models.Step.objects.filter(run=run.id)
        granted = steps.exclude(granted_at=None).values_list("tool").annotate(Max("granted_at")).order_by("tool")
        return records(steps.filter(once=True)), records(tallies), {str(tool): time for tool, time in granted}


def remove_runs(run_ids: list[str]) -> None:
    """Delete every row of these runs, and of the notifications about them."""
    tables: list[type[Model]] = [*OF_A_RUN, models.Delivery, models.Ancestry]
    for table in tables:
        table._default_manager.filter(run__in=run_ids).delete()
    models.Run.objects.filter(id__in=run_ids).delete()


def save(changes: Iterable[tuple[state.Record | None, state.Record]]) -> None:
    """Updates go first: closing an approval must precede opening its successor."""
    new_rows: dict[type[Model], list[dict[str, Any]]] = defaultdict(list)
    for before, after in changes:
        model = MODELS[type(after)]
        if before is None:
            new_rows[model].append(model.columns(after))
        elif changed := model.changed_columns(before, after):
            statements.update(model, model.key_columns(after.identity), changed)
        for companion in model.COMPANIONS:
            if before is None or getattr(before, companion.source) != getattr(after, companion.source):
                table, column = companion_table(model, companion)
                owner = {column: after.identity[0]}
                if before is not None:
                    statements.delete(table, owner)
                new_rows[table] += [owner | row for row in companion.rows(after)]
    for table in sorted(new_rows, key=lambda table: _ORDER.get(table, len(_ORDER))):
        statements.insert(table, new_rows[table])


def companion_table(model: type[Projection[Any]], companion: Companion) -> tuple[type[Model], str]:
    """The companion's model, and its column for the row that it belongs to."""
    relation: Any = model._meta.get_field(companion.relation)
    return relation.related_model, relation.field.attname
