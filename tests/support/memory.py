"""The rules over dictionaries in place of a database."""

from collections import defaultdict
from datetime import UTC, datetime

from approvals.contract import state
from approvals.contract.command import execute
from approvals.contract.source import Source
from approvals.contract.turn import Turn
from approvals.contract.world import World


class Memory(Source):
    """Its queries return too much on purpose: the world must do its own filtering."""

    def __init__(self):
        self.now = datetime(2027, 1, 4, tzinfo=UTC)
        self.records = defaultdict(dict)
        self.journal = []

    def execute(self, actor, rule, run_id=None):
        return execute(Turn(World(self), actor, self.now), rule, self._keep, run_id)

    def all(self, kind):
        return list(self.records[kind].values())

    def load(self, kind, key):
        return self.records[kind].get(key)

    def _runs(self, *args, **kwargs):
        return self.all(state.Run)

    def _steps(self, *args):
        return self.all(state.Step)

    runs_keyed = active_runs = active_descendants = active_runs_under = unstopped_descendants = _runs
    descendants = unpaused_descendants = runs_with_undos = runs_taken_over_by = _runs
    once_steps = done_steps = undone_steps = unused_steps = granted_under = cleared_steps = _steps

    def agents_in_tree(self, root):
        return [run.agent for run in self._runs() if run.root == root]

    def usable_grants(self, now, agent):
        return self.all(state.Grant)

    def working_tokens(self, agent, now):
        terms = {"seq": 1, "secret_sha256": "", "person": None, "acts_for": None, "expires_at": None}
        return [state.Token(id=agent, agent=agent, scope="full", created_at=now, **terms)]

    def grants_by(self, username):
        return self.all(state.Grant)

    def window_ends(self, bucket, now):
        return self.all(state.Tally)

    superseded_tallies = window_ends

    def members(self, group):
        return self.all(state.Person)

    def sleeps_charged(self, run, since, shared):
        return self.all(state.Sleep)

    def extensions(self, run, since, shared):
        return self.all(state.Extension)

    def refused_approvals(self, run):
        return self.all(state.Approval)

    def administrators(self):
        return self.all(state.Person)

    def agents_owned_by(self, username=None):
        return self.all(state.Agent)

    paused_agents = agents_owned_by

    def _keep(self, turn):
        for _, record in turn.world.take_changes():
            self.records[type(record)][record.identity] = record
        self.journal += turn.drafts
