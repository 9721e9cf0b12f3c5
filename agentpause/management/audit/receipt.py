from argparse import ArgumentParser
from typing import Any

from agentpause.management import ids
from agentpause.management.arguments import non_blank
from agentpause.management.audit import write_out
from agentpause.management.base import OperatorCommand
from approvals.actions.auditing import evidence
from audit.verifier import kept, notes

HELP = "print one run's entries, each with the proof that it is in the log"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=non_blank, help=ids.HELP)
    parser.add_argument("--checkpoint", metavar="FILE", help="also prove that the log extends this kept checkpoint")
    parser.add_argument("--without-payloads", action="store_true", help="leave out the data of every entry")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    sizes = []
    if options["checkpoint"] is not None:
        key = notes.Key(evidence.verifier_key(command.operator))
        sizes = [earlier.size for earlier in kept.checkpoints(options["checkpoint"], key)]
    run_id, payloads = ids.logged_run_id(options["run"]), not options["without_payloads"]
    write_out(command, evidence.receipt(command.operator, run_id, payloads=payloads, extending=sizes))
