from argparse import ArgumentParser
from typing import Any

from agentpause.management import ids
from agentpause.management.arguments import add_reason, add_subcommand, add_subcommands, non_blank
from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import table, when
from approvals.actions import erasure
from approvals.contract.state import PORTAL_STREAM
from approvals.models.store import stored_world

HELP = "place, list and lift legal holds, which keep runs from being erased"


def add_arguments(parser: ArgumentParser) -> None:
    actions = add_subcommands(parser, "action")
    place = add_subcommand(actions, "place", "keep runs from being erased, by hand or by retention")
    subject = place.add_mutually_exclusive_group(required=True)
    subject.add_argument("--run", metavar="RUN", type=non_blank, help="this run, with those above and below it")
    subject.add_argument("--agent", metavar="NAME", type=non_blank, help="this agent's runs, present and future")
    subject.add_argument("--all", action="store_true", help="every run")
    add_subcommand(actions, "list", "list the holds in force")
    lift = add_subcommand(actions, "lift", "end a hold")
    lift.add_argument("hold", metavar="ID", type=non_blank, help="its id from `audit hold list`")
    for action in (place, lift):
        add_reason(action)


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    if options["action"] == "place":
        hold = erasure.place_hold(command.operator, _subject(options), options["reason"])
        command.say(f"Placed legal hold {hold.id}")
    elif options["action"] == "lift":
        erasure.lift_hold(command.operator, options["hold"], options["reason"])
        command.say(f"Lifted legal hold {options['hold']}")
    else:
        rows = [(hold.id, when(hold.placed_at), hold.subject, hold.reason) for hold in stored_world().legal_holds()]
        command.say(table(rows) or "No legal hold is in force.")


def _subject(options: dict[str, Any]) -> str:
    if options["run"]:
        return f"run:{ids.logged_run_id(options['run'])}"
    return f"agent:{options['agent']}" if options["agent"] else PORTAL_STREAM
