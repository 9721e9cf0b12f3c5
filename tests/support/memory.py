"""The rules over dictionaries in place of a database."""

from collections import defaultdict
from datetime import UTC, datetime

from approvals.domain import records
from approvals.domain.context import CommandContext
from approvals.domain.execution import execute
from approvals.domain.queries import NothingStored
from approvals.domain.state import State


class Memory(NothingStored):
    """Its queries return too much on purpose: the state must do its own filtering."""

    def __init__(self):
        self.now = datetime(2027, 1, 4, tzinfo=UTC)
        self.records = defaultdict(dict)
        self.journal = []

    def execute(self, actor, rule, run_id=None):
        return execute(CommandContext(State(self), actor, self.now), rule, self._save, run_id)

    def all(self, kind):
        return list(self.records[kind].values())

    def load(self, kind, key):
        return self.records[kind].get(key)

    def select(self, query):
        if query.kind is records.Token and (agent := dict(query.conditions).get("agent")):
            terms = {"seq": 1, "secret_sha256": "", "person": None, "acts_for": None, "expires_at": None}
            return [records.Token(id=agent, agent=agent, scope="full", created_at=self.now, **terms)]
        return self.all(query.kind)

    def any_agent_is_paused(self):
        return True

    def agents_in_tree(self, root):
        return [run.agent for run in self.all(records.Run) if run.root == root]

    def _save(self, ctx):
        for _, record in ctx.state.take_changes():
            self.records[type(record)][record.identity] = record
        self.journal += ctx.drafts
