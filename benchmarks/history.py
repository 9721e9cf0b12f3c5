"""Fills a portal with past runs: `AGENTPAUSE_HOME=DIRECTORY python -m benchmarks.history ENTRIES`.

The real rules play them in memory, and many are stored at once, so the database verifies like any other.
"""

import gc
import os
import random
import sys
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

import django
from django.apps import apps

if not apps.ready:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentpause.settings")
    django.setup()

from django.db import connection, transaction
from django.utils import timezone

from agentpause import database
from approvals import configfile
from approvals.domain import events, records
from approvals.domain.approvals import decisions
from approvals.domain.base import R
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.execution import execute
from approvals.domain.queries import NothingStored
from approvals.domain.runs import lifecycle
from approvals.domain.state import State
from approvals.domain.steps import asking, results
from approvals.domain.team.configuration import configure
from approvals.models import store
from audit import journal, jsontext, sealing
from audit.format import Actor, Draft
from audit.models import Entry
from benchmarks.backstage import RULE

T = TypeVar("T")

OWNERS = {
    "refund-bot": "support-lead",
    "payout-bot": "finance-lead",
    "credit-bot": "risk-lead",
    "billing-bot": "risk-lead",
}
CONFIG = {
    "people": [
        *({"username": name, "roles": ["approver"]} for name in sorted(set(OWNERS.values()))),
        {"username": "auditor", "roles": ["auditor"]},
        {"username": "admin", "roles": ["administrator"]},
    ],
    "agents": [
        {"name": name, "owner": owner, "tools": ["*"], "policy": {"default": "allow", "rules": [RULE]}}
        for name, owner in OWNERS.items()
    ],
}
APART = timedelta(seconds=5)  # between one entry and the next, on average
_PER_TRANSACTION = 5000


def load(entries: int, seed: int = 0) -> None:
    """Add ended runs, up to about now, until the log has at least this many entries. All of them are sealed."""
    count = Entry.objects.count()
    history = _History(timezone.now() - APART * (entries - count + 200), random.Random(f"{seed} {count}"))
    count += history.add_team()
    while count < entries:
        while len(history.drafts) < min(_PER_TRANSACTION, entries - count):
            history.add_run()
        count += history.store()


def load_short_runs(count: int, start: datetime) -> None:
    """Add this many ended runs, of one order each."""
    history = _History(start, random.Random(0))
    history.add_team()
    for _ in range(count):
        history.add_run(most_orders=1)
    history.store()


class _Configuration(NothingStored):
    """People and agents are read once. Everything else is new."""

    def __init__(self) -> None:
        self._state = store.stored_state()

    def load(self, kind: type[R], key: records.Key) -> R | None:
        return self._state.find(kind, *key) if kind in (records.Person, records.Agent, records.Portal) else None


class _History:
    def __init__(self, start: datetime, chance: random.Random) -> None:
        self.drafts: list[Draft] = []
        self._changes: list[tuple[records.Record | None, records.Record]] = []
        self._now, self._chance, self._source = start, chance, _Configuration()

    def play(self, state: State, actor: Actor, rule: Callable[[CommandContext], T], *, keep: bool = False) -> T:
        ctx = CommandContext(state, actor, self._now)
        answer = execute(ctx, rule, lambda ctx: self.drafts.extend(ctx.drafts))
        self._now += APART * len(ctx.drafts)
        if keep:
            self._changes += state.take_changes()
        return answer

    def store(self) -> int:
        with transaction.atomic():
            store.save(self._changes)
            journal.append(self.drafts)
        sealing.seal()
        stored, self.drafts, self._changes = len(self.drafts), [], []
        return stored

    def add_team(self) -> int:
        sample = configfile.read(jsontext.dumps(CONFIG).encode()).configuration
        self.play(store.stored_state(), SYSTEM, lambda ctx: configure(ctx, sample, "The sample team"), keep=True)
        return self.store()

    def add_run(self, most_orders: int = 9) -> None:
        state, agent = State(self._source), Actor("agent", self._chance.choice(list(OWNERS)))
        run_id = str(uuid.UUID(int=self._chance.getrandbits(128), version=4))
        opening = lifecycle.Opening(key=run_id, declared=records.Declaration(intent=f"Settle ticket {run_id[:6]}"))
        self.play(state, agent, lambda ctx: lifecycle.open_run(ctx, run_id, opening))

        def act(rule: Callable[[CommandContext, records.Run], T], keep: bool = False) -> T:
            return self.play(state, agent, lambda ctx: rule(ctx, state.run(run_id)), keep=keep)

        for _ in range(self._chance.randint(1, most_orders)):
            order = f"ORD-{self._chance.getrandbits(32)}"
            act(
                partial(
                    lifecycle.remember, key=f"{order}:thought", value="The customer is owed the price of the order."
                )
            )
            payment = {"order": order, "amount": self._chance.randint(5, 140)}
            for tool, args in (("lookup_order", {"order": order}), ("pay", payment), ("email", {"about": order})):
                proposal = records.Proposal(tool=tool, args=args, reason="It arrived broken")
                request = asking.StepRequest(key=f"{order}:{tool}", attempt=order, proposal=proposal)
                verdict = act(partial(asking.ask, request=request))
                if verdict.kind == "wait":
                    self._decide(state, agent, state.get(records.Step, run_id, request.key), args)
                    verdict = act(partial(asking.ask, request=request))
                if verdict.kind == "go":
                    act(partial(results.report, reported=events.StepReported(request.key, order, "done", {"ok": True})))
        act(partial(lifecycle.finish, finished=events.RunFinished("completed", "Settled")), keep=True)

    def _decide(self, state: State, agent: Actor, step: records.Step, args: dict[str, Any]) -> None:
        approve = records.Decision(decision="approve", reason="Checked the order")
        steer = records.Decision(decision="steer", reason="Part of it is fair", args={**args, "amount": 90})
        decision = self._chance.choice(
            [approve, approve, steer, records.Decision(decision="deny", reason="Paid before")]
        )
        owner = Actor("person", OWNERS[agent.name])
        self.play(state, owner, lambda ctx: decisions.decide(ctx, state.approval_of(step), decision))


if __name__ == "__main__":
    if len(sys.argv) != 2 or "AGENTPAUSE_HOME" not in os.environ:
        sys.exit(__doc__)
    database.migrate_if_needed()
    gc.freeze()
    gc.set_threshold(100_000)
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA synchronous = OFF").execute("PRAGMA cache_size = -500000")
    load(int(sys.argv[1]))
