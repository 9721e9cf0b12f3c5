"""A world loaded in bulk, so that asking the rules about each row of a list costs no query."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from django.db.models import Q
from django.utils import timezone

from approvals import models
from approvals.admin.queries.abridged import abridged
from approvals.contract.policy import GROUP_PREFIX, is_group
from approvals.contract.state import Grant, Person, Run
from approvals.contract.world import World
from approvals.models.store import Database, descendants, records


class _Snapshot(Database):
    """Its world holds the members of `groups`, and the usable grants of `agents`, from the start."""

    def __init__(self, groups: set[str], agents: set[str]) -> None:
        super().__init__()
        self._groups, self._agents = groups, agents

    def administrators(self) -> Iterable[Person]:
        return self._administrators

    def members(self, group: str) -> Iterable[Person]:
        return () if group in self._groups else super().members(group)

    def usable_grants(self, now: datetime, agent: str) -> Iterable[Grant]:
        return () if agent in self._agents else super().usable_grants(now, agent)

    @cached_property
    def _administrators(self) -> list[Person]:
        return list(super().administrators())


def world_around(run_ids: Iterable[str], usernames: Iterable[str], grant_ids: Iterable[str] = ()) -> World:
    """These runs, people, groups and grants, the runs above them, and their agents, owners, backups and grants."""
    runs = abridged(models.Run.objects.filter(id__in=set(run_ids)))
    runs += abridged(models.Run.objects.filter(id__in={above for run in runs for above in run.ancestors}))
    agent_names = {run.agent for run in runs}
    agents = records(models.Agent.objects.filter(name__in=agent_names))
    names = {*usernames, *(run.owner for run in runs), *(name for agent in agents for name in agent.settings.backups)}
    groups = {name.removeprefix(GROUP_PREFIX) for name in names if is_group(name)}
    people = records(models.Person.objects.filter(username__in=names))
    people += records(models.Person.objects.filter(memberships__group__in=groups))
    usable = Q(agent__in=agent_names, usable_until__gt=timezone.now())
    grants = records(models.Grant.objects.filter(usable | Q(id__in=set(grant_ids))))
    world = World(_Snapshot(groups, agent_names))
    for record in (*runs, *agents, *people, *grants):
        world.put(record)
    return world


class _AbridgedTrees(Database):
    def descendants(self, run: Run) -> Iterable[Run]:
        return abridged(descendants(run.id).order_by("opened_at")) if run.children else ()


def abridged_world() -> World:
    """For asking the rules about a whole tree, whose runs may be large."""
    return World(_AbridgedTrees())
