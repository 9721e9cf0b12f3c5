"""A world loaded in bulk, so that asking the rules about each row of a list costs no query."""

from collections.abc import Iterable
from functools import cached_property

from approvals import models
from approvals.contract.state import Person
from approvals.contract.world import World
from approvals.models.store import Database, records


class _Snapshot(Database):
    def administrators(self) -> Iterable[Person]:
        return self._administrators

    @cached_property
    def _administrators(self) -> list[Person]:
        return list(super().administrators())


def world_around(run_ids: Iterable[str], usernames: Iterable[str]) -> World:
    """These runs and people, the runs above them, and their agents, owners and backups."""
    runs = records(models.Run.objects.filter(id__in=set(run_ids)))
    runs += records(models.Run.objects.filter(id__in={above for run in runs for above in run.ancestors}))
    agents = records(models.Agent.objects.filter(name__in={run.agent for run in runs}))
    names = {*usernames, *(run.owner for run in runs), *(name for agent in agents for name in agent.settings.backups)}
    world = World(_Snapshot())
    for record in (*runs, *agents, *records(models.Person.objects.filter(username__in=names))):
        world.put(record)
    return world
