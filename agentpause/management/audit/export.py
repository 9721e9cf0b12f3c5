from argparse import ArgumentParser
from typing import Any

from agentpause.management.audit import write_out
from agentpause.management.base import OperatorCommand
from approvals.actions.auditing import evidence

HELP = "seal the log and print all of it as JSON Lines"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--without-payloads", action="store_true", help="leave out the data of every entry")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    write_out(command, evidence.export(command.operator, payloads=not options["without_payloads"]))
