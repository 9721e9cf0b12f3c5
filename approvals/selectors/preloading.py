"""A state loaded in bulk, so that asking the rules about each row of a list costs no query."""

from collections.abc import Collection, Iterable

from django.db.models import Q
from django.utils import timezone

from approvals import models
from approvals.domain.base import R
from approvals.domain.policy import GROUP_PREFIX, is_group
from approvals.domain.queries import Query
from approvals.domain.records import Record, Run
from approvals.domain.state import State
from approvals.models.store import Database, as_records, rows_of
from approvals.selectors.abridged import abridged


class _Snapshot(Database):
    """Its state holds the administrators, the members of `groups` and the usable grants of `agents` from the start."""

    def __init__(self, groups: set[str], agents: set[str]) -> None:
        super().__init__()
        self._groups, self._agents = groups, agents

    def select(self, query: Query[R]) -> Iterable[R]:
        asked = dict(query.conditions)
        is_held = (
            asked.get("is_administrator")
            or asked.get("groups__has") in self._groups
            or ("usable_until__gt" in asked and asked["agent"] in self._agents)
        )
        return () if is_held else super().select(query)


def state_of_runs(run_ids: Iterable[str]) -> State:
    return _holding(Database(), abridged(models.Run.objects.filter(id__in=set(run_ids))))


def state_around(
    run_ids: Iterable[str], usernames: Iterable[str], grant_ids: Collection[str] = (), any_grant: bool = True
) -> State:
    """These runs, people, groups and grants, the runs above them, and their agents, owners, backups and grants.

    Without `any_grant`, the caller knows that no agent has a usable one.
    """
    own = models.Run.objects.filter(id__in=(run_ids := set(run_ids))).values("id")
    above = models.Ancestry.objects.filter(run__in=run_ids).order_by().values("ancestor")
    runs = abridged(models.Run.objects.filter(id__in=own.union(above, all=True)))
    agent_names = {run.agent for run in runs}
    agents = as_records(models.Agent.objects.filter(name__in=agent_names))
    names = {*usernames, *(run.owner for run in runs), *(name for agent in agents for name in agent.settings.backups)}
    groups = {name.removeprefix(GROUP_PREFIX) for name in names if is_group(name)}
    members = Q(username__in=models.Membership.objects.filter(group__in=groups).values("person"))
    people = as_records(models.Person.objects.filter(Q(username__in=names) | members | Q(is_administrator=True)))
    usable = Q(agent__in=agent_names, usable_until__gt=timezone.now())
    grants = as_records(models.Grant.objects.filter(usable | Q(id__in=grant_ids))) if any_grant or grant_ids else []
    return _holding(_Snapshot(groups, agent_names), [*runs, *agents, *people, *grants])


def _holding(source: Database, records: list[Record]) -> State:
    state = State(source)
    for record in records:
        state.put(record)
    return state


class _AbridgedTrees(Database):
    def select(self, query: Query[R]) -> Iterable[R]:
        return abridged(rows_of(query)) if query.kind is Run else super().select(query)


def abridged_state() -> State:
    """For asking the rules about a whole tree, whose runs may be large."""
    return State(_AbridgedTrees())
