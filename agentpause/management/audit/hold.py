from argparse import ArgumentParser
from typing import Any

from agentpause.management.arguments import add_reason, add_subcommand, non_blank
from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import printable
from approvals.actions import erasure
from approvals.contract.state import PORTAL_STREAM
from approvals.models.store import stored_world

HELP = "place, list and lift legal holds, which keep runs from being erased"


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="COMMAND", title="commands", required=True)
    place = add_subcommand(actions, "place", "keep runs from being erased, by hand or by retention")
    subject = place.add_mutually_exclusive_group(required=True)
    subject.add_argument(
        "--run", metavar="RUN", type=non_blank, help="the run with this whole id, with those above and below it"
    )
    subject.add_argument("--agent", metavar="NAME", type=non_blank, help="this agent's runs, present and future")
    subject.add_argument("--all", action="store_true", help="every run")
    add_subcommand(actions, "list", "list the holds in force")
    lift = add_subcommand(actions, "lift", "end a hold")
    lift.add_argument("hold", metavar="ID", type=non_blank, help="its id from `audit hold list`")
    for action in (place, lift):
        add_reason(action)


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    if options["action"] == "place":
        kind = next((kind for kind in ("run", "agent") if options[kind] is not None), None)
        subject = f"{kind}:{options[kind]}" if kind else PORTAL_STREAM
        command.say(f"Placed legal hold {erasure.place_hold(command.operator, subject, options['reason']).id}")
    elif options["action"] == "lift":
        erasure.lift_hold(command.operator, options["hold"], options["reason"])
        command.say(f"Lifted legal hold {options['hold']}")
    else:
        holds = stored_world().legal_holds()
        lines = [f"{h.id}  {h.placed_at:%Y-%m-%d}  {h.subject}  {printable(h.reason)}" for h in holds]
        command.say("\n".join(lines) or "No legal hold is in force.")
