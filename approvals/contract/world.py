"""The part of the state that a command has looked at, and the changes made to it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, TypeVar

from msgspec.structs import replace

from approvals.contract.state import (
    PORTAL,
    Agent,
    Approval,
    Escalation,
    Extension,
    Key,
    Person,
    Portal,
    Record,
    Run,
    Sleep,
    Step,
)

R = TypeVar("R", bound=Record)


class Source:
    """Where records come from when they are first needed. This one is empty: the state before any event."""

    def load(self, kind: type[R], key: Key) -> R | None:
        return None

    def runs_keyed(self, agent: str, parent: str | None, key: str) -> Iterable[Run]:
        return ()

    def active_runs(self) -> Iterable[Run]:
        return ()

    def active_descendants(self, run: Run) -> Iterable[Run]:
        return ()

    def active_runs_under(self, agent: str) -> Iterable[Run]:
        return ()

    def unstopped_descendants(self, run: Run, limit: int) -> Iterable[Run]:
        return ()

    def once_steps(self, agent: str, key: str) -> Iterable[Step]:
        return ()

    def done_steps(self, run: Run) -> Iterable[Step]:
        return ()

    def sleeps_charged(self, run: Run, since: datetime | None) -> Iterable[Sleep]:
        return ()

    def extensions(self, run: Run, since: datetime | None) -> Iterable[Extension]:
        return ()

    def open_escalations_to(self, username: str) -> Iterable[Escalation]:
        return ()

    def administrators(self) -> Iterable[Person]:
        return ()

    def agents_owned_by(self, username: str) -> Iterable[Agent]:
        return ()


class World:
    def __init__(self, source: Source | None = None) -> None:
        self._source = source or Source()
        self._records: dict[type[Record], dict[Key, Any]] = defaultdict(dict)
        self._before: dict[tuple[type[Record], Key], Record | None] = {}

    def find(self, kind: type[R], *key: str) -> R | None:
        known = self._records[kind]
        if key not in known:
            known[key] = self._source.load(kind, key)
        found: R | None = known[key]
        return found

    def get(self, kind: type[R], *key: str) -> R:
        found = self.find(kind, *key)
        if found is None:
            raise LookupError(f"No {kind.__name__} {key}")
        return found

    def put(self, record: Record) -> None:
        """Add a new record, or replace one that was read from this world."""
        kind, key = type(record), record.identity
        self._before.setdefault((kind, key), self._records[kind].get(key))
        self._records[kind][key] = record

    def change(self, record: R, **fields: Any) -> R:
        changed = replace(self.get(type(record), *record.identity), **fields)
        self.put(changed)
        return changed

    def take_changes(self) -> list[tuple[Record | None, Record]]:
        """Each record changed since the last call, as it was and as it is."""
        changes = [(before, self._records[kind][key]) for (kind, key), before in self._before.items()]
        self._before = {}
        return changes

    def known(self, kind: type[R]) -> Iterator[R]:
        return (record for record in list(self._records[kind].values()) if record is not None)

    def run(self, run_id: str) -> Run:
        return self.get(Run, run_id)

    def agent(self, name: str) -> Agent:
        return self.get(Agent, name)

    def portal(self) -> Portal:
        return self.find(Portal, PORTAL) or Portal()

    def lineage(self, run: Run) -> list[Run]:
        """The run, then its ancestors from its parent up."""
        return [run, *(self.run(ancestor) for ancestor in reversed(run.ancestors))]

    def approval(self, token: str) -> Approval:
        return self.get(Approval, token)

    def approval_of(self, step: Step) -> Approval:
        return self.approval(step.approval or "")

    def run_keyed(self, agent: str, parent: str | None, key: str) -> Run | None:
        stored = self._source.runs_keyed(agent, parent, key)
        found = self._select(Run, stored, lambda r: (r.agent, r.parent, r.key) == (agent, parent, key))
        return found[0] if found else None

    def active_runs(self) -> list[Run]:
        return self._select(Run, self._source.active_runs(), lambda run: run.active)

    def active_descendants(self, run: Run) -> list[Run]:
        stored = self._source.active_descendants(run) if run.children else ()
        return self._select(Run, stored, lambda other: other.active and run.id in other.ancestors)

    def active_runs_under(self, agent: str) -> list[Run]:
        """The agent's active runs and their descendants."""
        return self._select(
            Run,
            self._source.active_runs_under(agent),
            lambda run: run.active and any(above.agent == agent for above in self.lineage(run)),
        )

    def has_unstopped_descendant(self, run: Run) -> bool:
        if not run.children:
            return False
        # Stored rows may be stale only for runs already known here, so one more than those is enough.
        stored = self._source.unstopped_descendants(run, limit=len(self._records[Run]) + 1)
        return bool(self._select(Run, stored, lambda other: other.unstopped and run.id in other.ancestors))

    def once_steps(self, agent: str, key: str) -> list[Step]:
        stored = self._source.once_steps(agent, key)
        return self._select(Step, stored, lambda step: step.once and (step.agent, step.key) == (agent, key))

    def done_steps(self, run: Run) -> list[Step]:
        stored = self._source.done_steps(run)
        return self._select(Step, stored, lambda step: step.run == run.id and step.state == "done")

    def sleeps_charged(self, run: Run, since: datetime | None) -> list[Sleep]:
        """The run's own sleeps or, with `since`, its agent's that began after then or are not yet over."""

        def charged(sleep: Sleep) -> bool:
            if sleep.entered_at is None or since is None:
                return sleep.entered_at is not None and sleep.run == run.id
            return sleep.agent == run.agent and (sleep.entered_at > since or sleep.woken_at is None)

        return self._select(Sleep, self._source.sleeps_charged(run, since), charged)

    def extensions(self, run: Run, since: datetime | None) -> list[Extension]:
        """The run's own extensions or, with `since`, its agent's that were granted after then."""
        return self._select(
            Extension,
            self._source.extensions(run, since),
            lambda more: more.run == run.id if since is None else more.agent == run.agent and more.granted_at > since,
        )

    def runs_escalated_to(self, username: str) -> list[Run]:
        stored = self._source.open_escalations_to(username)
        found = self._select(Escalation, stored, lambda told: told.status == "open" and username in told.recipients)
        return [self.run(run_id) for run_id in dict.fromkeys(told.run for told in found)]

    def administrators(self) -> list[Person]:
        stored = self._source.administrators()
        return self._select(Person, stored, lambda person: person.is_active and person.is_administrator)

    def agents_owned_by(self, username: str) -> list[Agent]:
        return self._select(Agent, self._source.agents_owned_by(username), lambda a: a.owner == username)

    def _select(self, kind: type[R], stored: Iterable[R], wanted: Callable[[R], bool]) -> list[R]:
        """Answer a query from stored rows and this command's changes together."""
        for record in stored:
            if self._records[kind].get(record.identity) is None:
                self._records[kind][record.identity] = record
        return [record for record in self.known(kind) if wanted(record)]
