from argparse import ArgumentParser
from typing import Any, get_args

from agentpause.management import ids, listing
from agentpause.management.arguments import non_blank
from agentpause.management.base import OperatorCommand
from agentpause.management.runs.words import pause_sentence
from agentpause.management.terminal import as_json, clipped, table, when
from approvals import access
from approvals.actions import deadlines
from approvals.admin.words.runs import states
from approvals.api import responses
from approvals.contract.state import Run
from approvals.contract.state.runs import Status
from approvals.models.store import stored_world

HELP = "list runs, newest first"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--status", metavar="STATUS", choices=get_args(Status), action="append", help="%(choices)s; may be repeated"
    )
    parser.add_argument("--liveness", choices=["ok", "lost"], help="whether the agent is in contact")
    parser.add_argument("--agent", metavar="NAME", type=non_blank, help="only this agent's")
    parser.add_argument("--parent", metavar="RUN", type=non_blank, help="only those directly below this run")
    listing.add_paging(parser)


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller = command.operator
    rows = access.visible_runs(stored_world(), caller).filter(listing.of_agent(caller, options["agent"], "agent"))
    deadlines.enforce(rows)
    if options["status"]:
        rows = rows.filter(status__in=options["status"])
    if options["liveness"]:
        rows = rows.filter(lost=options["liveness"] == "lost")
    if options["parent"]:
        rows = rows.filter(parent=ids.run_id(caller, options["parent"]))
    runs, cursor = listing.page(rows, "opened_at", options)
    if options["json"]:
        command.say(as_json(responses.Page(responses.runs(runs), cursor)))
        return
    command.say(table([("RUN", "STATUS", "AGENT", "OPENED", "INTENT"), *map(_row, runs)]) if runs else "No runs.")
    if cursor:
        command.note(listing.more(cursor))
    world = stored_world()
    for pause in (pause for holder in world.paused_holders() for pause in holder.pauses):
        command.note(pause_sentence(pause))


def _row(run: Run) -> tuple[str, ...]:
    return ids.short(run.id), ",".join(states(run)), run.agent, when(run.opened_at), clipped(run.declared.intent, 60)
