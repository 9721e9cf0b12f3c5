"""What a pause's grace would let agents go on doing."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Count, QuerySet

from approvals import models
from approvals.models.store import stored_state


class GraceReach(NamedTuple):
    agent: str
    runs: int
    points: list[str]
    tools: list[str]  # those of its permissions that are not a pause point in every one of the runs


def grace_reaches(reached: QuerySet[models.Run]) -> list[GraceReach]:
    """A run that declared no pause points stops at once whatever the grace, and one that has stopped stays so."""
    points = models.PausePoint.objects.filter(
        run__in=reached.filter(active=True, ending=None, stopped=False)
    ).order_by()
    declaring: dict[str, dict[str, int]] = defaultdict(dict)
    for agent, tool, runs in points.values_list("run__agent", "tool").annotate(Count("run", distinct=True)):
        declaring[agent][tool] = runs
    state = stored_state()
    return [
        GraceReach(agent, runs, sorted(declaring[agent]), tools)
        for agent, runs in sorted(points.values_list("run__agent").annotate(Count("run", distinct=True)))
        if (tools := [tool for tool in state.agent(agent).settings.tools if declaring[agent].get(tool) != runs])
    ]
