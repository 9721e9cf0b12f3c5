"""A state loaded in bulk, so that asking the rules about each row of a list costs no query."""

from collections.abc import Iterable

from django.db.models import Q
from django.utils import timezone

from approvals import models
from approvals.domain.base import R
from approvals.domain.policy import GROUP_PREFIX, is_group
from approvals.domain.queries import Query
from approvals.domain.records import Run
from approvals.domain.state import State
from approvals.models.store import Database, as_records, rows_of
from approvals.selectors.abridged import abridged


class _Snapshot(Database):
    """Its state holds the members of `groups`, and the usable grants of `agents`, from the start."""

    def __init__(self, groups: set[str], agents: set[str]) -> None:
        super().__init__()
        self._groups, self._agents = groups, agents

    def select(self, query: Query[R]) -> Iterable[R]:
        asked = dict(query.conditions)
        is_held = asked.get("groups__has") in self._groups or (
            "usable_until__gt" in asked and asked["agent"] in self._agents
        )
        return () if is_held else super().select(query)


def state_around(run_ids: Iterable[str], usernames: Iterable[str], grant_ids: Iterable[str] = ()) -> State:
    """These runs, people, groups and grants, the runs above them, and their agents, owners, backups and grants."""
    run_ids = set(run_ids)
    runs = abridged(models.Run.objects.filter(id__in=run_ids))
    runs += abridged(models.Run.objects.filter(id__in={above for run in runs for above in run.ancestors} - run_ids))
    agent_names = {run.agent for run in runs}
    agents = as_records(models.Agent.objects.filter(name__in=agent_names))
    names = {*usernames, *(run.owner for run in runs), *(name for agent in agents for name in agent.settings.backups)}
    groups = {name.removeprefix(GROUP_PREFIX) for name in names if is_group(name)}
    people = as_records(models.Person.objects.filter(username__in=names))
    people += as_records(models.Person.objects.filter(memberships__group__in=groups))
    usable = Q(agent__in=agent_names, usable_until__gt=timezone.now())
    grants = as_records(models.Grant.objects.filter(usable | Q(id__in=set(grant_ids))))
    state = State(_Snapshot(groups, agent_names))
    for record in (*runs, *agents, *people, *grants):
        state.put(record)
    return state


class _AbridgedTrees(Database):
    def select(self, query: Query[R]) -> Iterable[R]:
        return abridged(rows_of(query)) if query.kind is Run else super().select(query)


def abridged_state() -> State:
    """For asking the rules about a whole tree, whose runs may be large."""
    return State(_AbridgedTrees())
