"""The part of the state that a command has looked at, and the changes made to it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from approvals.domain.base import R
from approvals.domain.dormancy.records import LARGE_IN_A_SLEEP
from approvals.domain.queries import NothingStored, Query, Source, holds, where
from approvals.domain.records import (
    PORTAL,
    Agent,
    Approval,
    Erasure,
    Escalation,
    Extension,
    Grant,
    Key,
    LegalHold,
    Person,
    Portal,
    Record,
    Run,
    Sleep,
    SpentKey,
    Step,
    Tally,
    Token,
)
from approvals.domain.steps.records import OPEN_STATES


class State:
    def __init__(self, source: Source | None = None) -> None:
        self._source = source or NothingStored()
        self._records: dict[type[Record], dict[Key, Any]] = defaultdict(dict)
        self._before: dict[tuple[type[Record], Key], Record | None] = {}
        self._below: dict[str, set[str]] = defaultdict(set)  # the known runs under each run
        self._cached: set[Query[Any]] = set()
        self._pauses_read = False

    def find(self, kind: type[R], *key: str) -> R | None:
        known = self._records[kind]
        if key not in known:
            self._remember(kind, key, self._source.load(kind, key))
        found: R | None = known[key]
        return found

    def get(self, kind: type[R], *key: str) -> R:
        found = self.find(kind, *key)
        if found is None:
            raise LookupError(f"No {kind.__name__} {key}")
        return found

    def put(self, record: Record) -> None:
        """Add a new record, or replace one that was read from this state."""
        kind, key = type(record), record.identity
        self._before.setdefault((kind, key), self._records[kind].get(key))
        self._remember(kind, key, record)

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

    def select(self, *queries: Query[R], cached: bool = False) -> list[R]:
        """The records that match any of the queries, with this command's changes. `cached` reads the source once."""
        kind, partial = queries[0].kind, {}
        for query in (query for query in queries if query not in self._cached):
            for record in self._source.select(query):
                if query.omit:  # not remembered, or a rule could write it back without those fields
                    partial[record.identity] = record
                elif self._records[kind].get(record.identity) is None:
                    self._remember(kind, record.identity, record)
        if cached:
            self._cached.update(queries)
        current = partial | {record.identity: record for record in self.known(kind)}
        return [record for record in current.values() if any(self._matches(record, query) for query in queries)]

    def run(self, run_id: str) -> Run:
        return self._records[Run].get((run_id,)) or self.get(Run, run_id)

    def agent(self, name: str) -> Agent:
        return self.get(Agent, name)

    def portal(self) -> Portal:
        return self.find(Portal, PORTAL) or Portal()

    def lineage(self, run: Run) -> list[Run]:
        """The run, then its ancestors from its parent up."""
        return [run, *(self.run(ancestor) for ancestor in reversed(run.ancestors))]

    def agents_above(self, run: Run) -> list[Agent]:
        """Its own agent and those of its ancestors, each once."""
        return [self.agent(name) for name in dict.fromkeys(above.agent for above in self.lineage(run))]

    def approval(self, token: str) -> Approval:
        return self.get(Approval, token)

    def approval_of(self, step: Step) -> Approval:
        return self.approval(step.approval or "")

    def step_of(self, approval: Approval) -> Step:
        return self.get(Step, approval.run, approval.key)

    def run_keyed(self, agent: str, parent: str | None, key: str) -> Run | None:
        return next(iter(self.select(where(Run, agent=agent, parent=parent, key=key))), None)

    def active_runs(self) -> list[Run]:
        return self.select(where(Run, active=True))

    def active_runs_under(self, agent: str) -> list[Run]:
        """The agent's active runs and their descendants."""
        return self.select(where(Run, active=True, under=agent))

    def descendants(self, run: Run) -> list[Run]:
        return self.select(where(Run, ancestors__has=run.id, order=("opened_at",))) if self._has_children(run) else []

    def active_descendants(self, run: Run, limit: int | None = None) -> list[Run]:
        below = where(Run, ancestors__has=run.id, active=True, order=("opened_at",), limit=limit)
        return self.select(below)[:limit] if self._has_children(run) else []

    def has_unstopped_descendant(self, run: Run) -> bool:
        """For a paused run. One that has yet to hear of the pause has not stopped either."""
        if not run.children:
            return False
        # Stored rows may be stale only for runs already known here, so one more than those is enough.
        known = self._below[run.id]
        below: dict[str, Any] = {"root": run.root, "ancestors__has": run.id, "limit": len(known) + 1}
        queries = where(Run, unstopped=True, **below), where(Run, active=True, pauses=(), **below)
        if any(self._matches(self.run(run_id), query) for run_id in known for query in queries):
            return True
        return any(other.id not in known for query in queries for other in self._stored(query))

    def runs_with_undos(self, root: str) -> list[Run]:
        return self.select(
            where(Run, root=root, active=True, undo_queue__not=()), where(Run, root=root, active=True, undo_below=True)
        )

    def runs_taken_over_by(self, username: str) -> list[Run]:
        return self.select(where(Run, owner=username, taken_over=True))

    def runs_escalated_to(self, username: str) -> list[Run]:
        found = self.select(where(Escalation, status="open", addressees__has=username))
        return [self.run(run_id) for run_id in dict.fromkeys(told.run for told in found if username in told.recipients)]

    def agents_in_tree(self, run: Run) -> set[str]:
        root = self.run(run.root)
        stored = self._source.agents_in_tree(root.id) if root.children else ()
        return {*stored, *(other.agent for other in self.known(Run) if other.root == root.id)}

    def paused_holders(self) -> list[Agent | Portal]:
        """The agents that are paused, and the portal if it is. Every command asks, and there are seldom any."""
        if not self._pauses_read and self._source.any_agent_is_paused():
            self.select(where(Agent, paused=True))
            self.portal()
        self._pauses_read = True
        holders: list[Agent | Portal] = [*self.known(Agent), *self.known(Portal)]
        return [holder for holder in holders if holder.pauses]

    def once_steps(self, key: str) -> list[Step]:
        return self.select(where(Step, key=key, once=True))

    def once_steps_sharing(self, digests: list[str], signature: str, *, same_signature: bool) -> Iterator[Step]:
        return (self.get(Step, *key) for key in self._source.once_steps_sharing(digests, signature, same_signature))

    def unused_steps(self) -> list[Step]:
        """The steps of active runs that wait for a decision, or have had one that they may yet go on."""
        return self.select(where(Step, state__in=OPEN_STATES, approval__not=None, run__active=True, order=("id",)))

    def waiting_steps(self) -> list[Step]:
        """The steps of active runs that have a pending approval."""
        return [step for step in self.unused_steps() if step.stage == "waiting"]

    def cleared_steps(self, agent: str) -> list[Step]:
        """The steps of the agent and its subagents that people have approved, and that have yet to be granted."""
        ready = self.select(where(Step, state="ready", approval__not=None, run__active=True, under=agent), cached=True)
        return [step for step in ready if step.clearance]

    def granted_under(self, agent: str, since: datetime) -> list[Step]:
        """The steps granted after then to the agent and its subagents, in that order."""
        found = self.select(where(Step, granted_at__gt=since, under=agent))
        return sorted(found, key=lambda step: step.granted_at or since)

    def steps_of_tree(self, run: Run, **conditions: Any) -> list[Step]:
        """Its own and those of the runs under it."""
        below = [where(Step, **conditions, run__ancestors__has=run.id)] if self._has_children(run) else []
        return self.select(where(Step, run=run.id, **conditions), *below)

    def approvals_of(self, run: Run) -> list[Approval]:
        return self.select(where(Approval, run=run.id))

    def refused_approvals(self, run: Run) -> list[Approval]:
        """Those that a person denied, or answered with only an instruction."""
        found = self.select(where(Approval, run=run.id, status__in=("denied", "steered")))
        return [approval for approval in found if approval.refused]

    def sleeps_charged(self, run: Run, since: datetime | None, shared: bool) -> list[Sleep]:
        """The run's sleeps or, if `shared`, its agent's, that began after `since` or are not yet over."""
        whose: dict[str, Any] = {"omit": LARGE_IN_A_SLEEP, **_budget_holder(run, shared)}
        if since is None:
            return self.select(where(Sleep, entered_at__not=None, **whose))
        return self.select(where(Sleep, entered_at__gt=since, **whose), where(Sleep, state="dormant", **whose))

    def extensions(self, run: Run, since: datetime | None, shared: bool) -> list[Extension]:
        """The run's extensions or, if `shared`, its agent's, that were made after `since`."""
        recent: dict[str, Any] = {"extended_at__gt": since} if since else {}
        return self.select(where(Extension, **_budget_holder(run, shared), **recent))

    def administrators(self) -> list[Person]:
        return self.select(where(Person, is_administrator=True, is_active=True), cached=True)

    def members(self, group: str) -> list[Person]:
        found = self.select(where(Person, groups__has=group), cached=True)
        return sorted(found, key=lambda person: person.username)

    def namesakes(self, username: str) -> list[Person]:
        """Those with this username in any letter case, which the two databases would compare differently."""
        return [p for p in self.select(where(Person), cached=True) if p.username.lower() == username.lower()]

    def agents(self) -> list[Agent]:
        """Those that are not retired."""
        return sorted(self.select(where(Agent, retired_at=None)), key=lambda agent: agent.name)

    def agents_owned_by(self, username: str) -> list[Agent]:
        return self.select(where(Agent, owner=username, retired_at=None))

    def tokens_of(self, username: str) -> list[Token]:
        """Their own, and those of agents that act for them."""
        return self.select(where(Token, person=username), where(Token, acts_for=username))

    def has_working_token(self, agent: str, now: datetime) -> bool:
        full: dict[str, Any] = {"agent": agent, "scope": "full", "revoked_at": None, "limit": 1}
        return any(
            self.select(where(Token, **full, **lasting)) for lasting in ({"expires_at": None}, {"expires_at__gt": now})
        )

    def usable_grants(self, now: datetime, agent: str) -> list[Grant]:
        return self.select(where(Grant, agent=agent, usable_until__gt=now))

    def grants_made_since(self, agent: str, since: datetime) -> list[Grant]:
        return self.select(where(Grant, agent=agent, created_at__gte=since))

    def grants_by(self, username: str, now: datetime) -> list[Grant]:
        """Those that are neither revoked nor expired, used up or not."""
        found = self.select(where(Grant, author=username, revoked_at=None))
        return [grant for grant in found if now < grant.terms.expires_at]

    def window_ends(self, bucket: str, now: datetime) -> tuple[Tally | None, Tally | None]:
        """The bucket's first tally that is still in its window, and its last."""
        position = attrgetter("position")
        latest = self.select(where(Tally, bucket=bucket, order=("-until", "-position"), limit=1))
        if not any(tally.until > now for tally in latest):
            return None, max(latest, key=position, default=None)
        in_window = self.select(where(Tally, bucket=bucket, until__gt=now, order=("until", "position"), limit=1))
        return min(in_window, key=position), max([*latest, *in_window], key=position)

    def superseded_tallies(self, bucket: str, now: datetime) -> list[Tally]:
        return self.select(where(Tally, bucket=bucket, superseded=True, until__gt=now))

    def erased_under(self, agent: str, since: datetime) -> list[Erasure]:
        """The erased runs of the agent and its subagents that may have had a step granted after then."""
        found = self.select(where(Erasure, granted_at__gt=since))
        return [erased for erased in found if agent in (erased.agent, *erased.agents_above)]

    def spent_key(self, digest: str) -> SpentKey | None:
        return min(self.select(where(SpentKey, digest=digest)), key=lambda spent: spent.how != "done", default=None)

    def legal_holds(self) -> list[LegalHold]:
        return self.select(where(LegalHold, lifted_at=None, order=("placed_at",)))

    def remains(self, run: Run, now: datetime) -> tuple[list[Step], list[Tally], dict[str, datetime]]:
        """The run's `once` steps, its tallies that are still in their windows, and each tool's latest grant."""
        steps, tallies = where(Step, run=run.id, once=True), where(Tally, run=run.id, until__gt=now)
        # Not remembered: the erasure deletes their rows, and its fold makes the tallies anew.
        return self._stored(steps), self._stored(tallies), self._source.last_grants(run.id)

    def _stored(self, query: Query[R]) -> list[R]:
        return [record for record in self._source.select(query) if self._matches(record, query)]

    def _has_children(self, run: Run) -> bool:
        return bool(run.children or self._below[run.id])

    def _matches(self, record: Any, query: Query[Any]) -> bool:
        for lookup, value in query.conditions:
            if lookup == "under":
                run = record if isinstance(record, Run) else self.run(record.run)
                is_met = any(above.agent == value for above in self.lineage(run))
            elif lookup.startswith("run__"):
                is_met = holds(self.run(record.run), lookup.removeprefix("run__"), value)
            else:
                is_met = holds(record, lookup, value)
            if not is_met:
                return False
        return True

    def _remember(self, kind: type[Record], key: Key, record: Record | None) -> None:
        if isinstance(record, Run) and self._records[kind].get(key) is None:
            for ancestor in record.ancestors:
                self._below[ancestor].add(record.id)
        self._records[kind][key] = record


def _budget_holder(run: Run, shared: bool) -> dict[str, Any]:
    return {"agent": run.agent} if shared else {"run": run.id}
