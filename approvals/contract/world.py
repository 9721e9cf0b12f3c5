"""The part of the state that a command has looked at, and the changes made to it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from approvals.contract.source import Source
from approvals.contract.state import (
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
from approvals.contract.state.record import R
from approvals.contract.state.steps import OPEN_STATES


class World:
    def __init__(self, source: Source | None = None) -> None:
        self._source = source or Source()
        self._records: dict[type[Record], dict[Key, Any]] = defaultdict(dict)
        self._before: dict[tuple[type[Record], Key], Record | None] = {}
        self._below: dict[str, set[str]] = defaultdict(set)  # the known runs under each run
        self._groups_read: set[str] = set()
        self._pauses_read = False
        self._cleared_steps_read: set[str] = set()

    def find(self, kind: type[R], *key: str) -> R | None:
        known = self._records[kind]
        if key not in known:
            self._keep(kind, key, self._source.load(kind, key))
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
        self._keep(kind, key, record)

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

    def run_keyed(self, agent: str, parent: str | None, key: str) -> Run | None:
        stored = self._source.runs_keyed(agent, parent, key)
        found = self._select(Run, stored, lambda r: (r.agent, r.parent, r.key) == (agent, parent, key))
        return found[0] if found else None

    def active_runs(self) -> list[Run]:
        return self._select(Run, self._source.active_runs(), lambda run: run.active)

    def active_descendants(self, run: Run, limit: int | None = None) -> list[Run]:
        stored = self._source.active_descendants(run, limit) if run.children else ()
        return self._select(Run, stored, lambda other: other.active and run.id in other.ancestors)[:limit]

    def runs_with_undos(self, root: str) -> list[Run]:
        return self._select(Run, self._source.runs_with_undos(root), lambda r: r.root == root and r.undo_under_way)

    def runs_taken_over_by(self, username: str) -> list[Run]:
        return self._select(
            Run, self._source.runs_taken_over_by(username), lambda r: r.taken_over and r.owner == username
        )

    def paused_holders(self) -> list[Agent | Portal]:
        """The agents that are paused, and the portal if it is. Every command asks, and there are seldom any."""
        if not self._pauses_read and self._source.any_agent_is_paused():
            self._select(Agent, self._source.paused_agents(), lambda agent: True)
            self.portal()
        self._pauses_read = True
        holders: list[Agent | Portal] = [*self.known(Agent), *self.known(Portal)]
        return [holder for holder in holders if holder.pauses]

    def cleared_steps(self, agent: str) -> list[Step]:
        """The steps of the agent and its subagents that people have approved, and that have yet to be granted."""

        def cleared(step: Step) -> bool:
            if not (step.clearance and step.state == "ready" and self.run(step.run).active):
                return False
            return any(above.agent == agent for above in self.lineage(self.run(step.run)))

        stored = () if agent in self._cleared_steps_read else self._source.cleared_steps(agent)
        self._cleared_steps_read.add(agent)
        return self._select(Step, stored, cleared)

    def active_runs_under(self, agent: str) -> list[Run]:
        """The agent's active runs and their descendants."""
        return self._select(
            Run,
            self._source.active_runs_under(agent),
            lambda run: run.active and any(above.agent == agent for above in self.lineage(run)),
        )

    def has_unstopped_descendant(self, run: Run) -> bool:
        """For a paused run. One that has yet to hear of the pause has not stopped either."""
        if not run.children:
            return False
        known = self._below[run.id]
        if any(below.unstopped or (below.active and not below.pauses) for below in map(self.run, known)):
            return True
        # Stored rows may be stale only for runs already known here, so one more than those is enough.
        queries = (self._source.unstopped_descendants, self._source.unpaused_descendants)
        return any(other.id not in known for query in queries for other in query(run, len(known) + 1))

    def once_steps(self, key: str) -> list[Step]:
        return self._select(Step, self._source.once_steps(key), lambda step: step.once and step.key == key)

    def agents_in_tree(self, run: Run) -> set[str]:
        root = self.run(run.root)
        stored = self._source.agents_in_tree(root.id) if root.children else ()
        return {*stored, *(other.agent for other in self.known(Run) if other.root == root.id)}

    def has_working_token(self, agent: str, now: datetime) -> bool:
        stored = self._source.working_tokens(agent, now)
        return bool(self._select(Token, stored, lambda t: t.agent == agent and t.scope == "full" and t.works(now)))

    def grants_made_since(self, agent: str, since: datetime) -> list[Grant]:
        stored = self._source.grants_made_since(agent, since)
        return self._select(Grant, stored, lambda grant: grant.agent == agent and grant.created_at >= since)

    def approvals_of(self, run: Run) -> list[Approval]:
        return self._select(Approval, self._source.approvals_of(run), lambda approval: approval.run == run.id)

    def refused_approvals(self, run: Run) -> list[Approval]:
        """Those that a person denied, or answered with only an instruction."""
        stored = self._source.refused_approvals(run)
        return self._select(Approval, stored, lambda approval: approval.run == run.id and approval.refused)

    def done_steps(self, run: Run) -> list[Step]:
        """Its own and those of the runs under it."""
        tree = {run.id, *(below.id for below in self.descendants(run))}
        return self._select(Step, self._source.done_steps(run), lambda step: step.run in tree and step.state == "done")

    def has_undone_step(self, run: Run) -> bool:
        def is_one(step: Step) -> bool:
            return step.undone and run.id in (step.run, *self.run(step.run).ancestors)

        return bool(self._select(Step, self._source.undone_steps(run), is_one))

    def sleeps_charged(self, run: Run, since: datetime | None, shared: bool) -> list[Sleep]:
        """The run's sleeps or, if `shared`, its agent's, that began after `since` or are not yet over."""

        def charged(sleep: Sleep) -> bool:
            if sleep.entered_at is None or not (sleep.agent == run.agent if shared else sleep.run == run.id):
                return False
            return since is None or sleep.entered_at > since or sleep.woken_at is None

        # The stored ones come without their notes, data and obligations, so they are not kept for a rule to change.
        sleeps = (*self._source.sleeps_charged(run, since, shared), *self.known(Sleep))
        return [sleep for sleep in {sleep.identity: sleep for sleep in sleeps}.values() if charged(sleep)]

    def extensions(self, run: Run, since: datetime | None, shared: bool) -> list[Extension]:
        """The run's extensions or, if `shared`, its agent's, that were made after `since`."""

        def counts(more: Extension) -> bool:
            is_recent = since is None or more.extended_at > since
            return is_recent and (more.agent == run.agent if shared else more.run == run.id)

        return self._select(Extension, self._source.extensions(run, since, shared), counts)

    def runs_escalated_to(self, username: str) -> list[Run]:
        stored = self._source.open_escalations_to(username)
        found = self._select(Escalation, stored, lambda told: told.status == "open" and username in told.recipients)
        return [self.run(run_id) for run_id in dict.fromkeys(told.run for told in found)]

    def administrators(self) -> list[Person]:
        stored = self._source.administrators()
        return self._select(Person, stored, lambda person: person.is_active and person.is_administrator)

    def agents(self) -> list[Agent]:
        return sorted(self._select(Agent, self._source.agents(), lambda agent: True), key=lambda agent: agent.name)

    def agents_owned_by(self, username: str) -> list[Agent]:
        return self._select(Agent, self._source.agents_owned_by(username), lambda a: a.owner == username)

    def members(self, group: str) -> list[Person]:
        # Asked once for each rule of each request in an inbox, and so read from the source only once.
        stored = () if group in self._groups_read else self._source.members(group)
        self._groups_read.add(group)
        found = self._select(Person, stored, lambda person: group in person.groups)
        return sorted(found, key=lambda person: person.username)

    def tokens_of(self, username: str) -> list[Token]:
        """Their own, and those of agents that act for them."""
        return self._select(Token, self._source.tokens_of(username), lambda t: username in (t.person, t.acts_for))

    def unused_steps(self) -> list[Step]:
        """The steps of active runs that wait for a decision, or have had one that they may yet go on."""
        return self._select(
            Step,
            self._source.unused_steps(),
            lambda step: step.state in OPEN_STATES and bool(step.approval) and self.run(step.run).active,
        )

    def waiting_steps(self) -> list[Step]:
        """The steps of active runs that have a pending approval."""
        return [step for step in self.unused_steps() if step.stage == "waiting"]

    def usable_grants(self, now: datetime, agent: str) -> list[Grant]:
        stored = self._source.usable_grants(now, agent)
        return self._select(Grant, stored, lambda grant: grant.agent == agent and grant.status(now) == "active")

    def grants_by(self, username: str, now: datetime) -> list[Grant]:
        """Those that have not expired, used up or not."""
        stored = self._source.grants_by(username)
        return self._select(Grant, stored, lambda grant: grant.author == username and now < grant.terms.expires_at)

    def window_ends(self, bucket: str, now: datetime) -> tuple[Tally | None, Tally | None]:
        """The bucket's first tally that is still in its window, and its last."""
        found = self._select(Tally, self._source.window_ends(bucket, now), lambda tally: tally.bucket == bucket)
        found.sort(key=lambda tally: tally.position)
        return next((tally for tally in found if tally.until > now), None), found[-1] if found else None

    def superseded_tallies(self, bucket: str, now: datetime) -> list[Tally]:
        stored = self._source.superseded_tallies(bucket, now)
        return self._select(Tally, stored, lambda t: t.superseded and t.bucket == bucket and t.until > now)

    def namesakes(self, username: str) -> list[Person]:
        """Those with this username in any letter case."""
        return self._select(Person, self._source.namesakes(username), lambda p: p.username.lower() == username.lower())

    def granted_under(self, agent: str, since: datetime) -> list[Step]:
        """The steps granted after then to the agent and its subagents, in that order."""

        def granted(step: Step) -> bool:
            if step.granted_at is None or step.granted_at <= since:
                return False
            return any(above.agent == agent for above in self.lineage(self.run(step.run)))

        found = self._select(Step, self._source.granted_under(agent, since), granted)
        return sorted(found, key=lambda step: step.granted_at or since)

    def erased_under(self, agent: str, since: datetime) -> list[Erasure]:
        """The erased runs of the agent and its subagents that may have had a step granted after then."""
        return self._select(Erasure, self._source.erasures(since), lambda e: agent in (e.agent, *e.agents_above))

    def spent_key(self, digest: str) -> SpentKey | None:
        found = self._select(SpentKey, self._source.spent_keys(digest), lambda spent: spent.digest == digest)
        return min(found, key=lambda spent: spent.how != "done", default=None)

    def legal_holds(self) -> list[LegalHold]:
        return self._select(LegalHold, self._source.legal_holds(), lambda hold: hold.lifted_at is None)

    def descendants(self, run: Run) -> list[Run]:
        return self._select(Run, self._source.descendants(run), lambda other: run.id in other.ancestors)

    def remains(self, run: Run, now: datetime) -> tuple[list[Step], list[Tally], dict[str, datetime]]:
        """Straight from the source: nothing changes a run in the command that erases it."""
        return self._source.remains(run, now)

    def _select(self, kind: type[R], stored: Iterable[R], wanted: Callable[[R], bool]) -> list[R]:
        """Answer a query from stored rows and this command's changes together."""
        for record in stored:
            if self._records[kind].get(record.identity) is None:
                self._keep(kind, record.identity, record)
        return [record for record in self.known(kind) if wanted(record)]

    def _keep(self, kind: type[Record], key: Key, record: Record | None) -> None:
        if isinstance(record, Run) and self._records[kind].get(key) is None:
            for ancestor in record.ancestors:
                self._below[ancestor].add(record.id)
        self._records[kind][key] = record
