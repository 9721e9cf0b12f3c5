"""Which approvals `list` and `tail` are about."""

from argparse import ArgumentParser
from typing import Any

from django.db.models import QuerySet

from agentpause.management import ids, listing
from agentpause.management.arguments import non_blank
from approvals import access, models
from approvals.access import Caller
from approvals.actions import deadlines
from approvals.models.store import stored_world


def add_filters(parser: ArgumentParser) -> None:
    parser.add_argument("--agent", metavar="NAME", type=non_blank, help="only this agent's")
    parser.add_argument("--run", metavar="RUN", type=non_blank, help="only this run's")


def selected(caller: Caller, options: dict[str, Any]) -> QuerySet[models.Approval]:
    world = stored_world()
    deadlines.enforce(access.visible_runs(world, caller))
    rows = access.visible_approvals(world, caller).filter(listing.of_agent(caller, options["agent"], "run__agent"))
    return rows.filter(run=ids.run_id(caller, options["run"])) if options["run"] else rows
