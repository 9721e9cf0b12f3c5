from argparse import ArgumentParser
from typing import Any

from agentpause.management import ids
from agentpause.management.arguments import add_reason, non_blank, reason_of
from agentpause.management.base import OperatorCommand
from approvals.actions import erasure
from approvals.contract.refusals import Invalid

HELP = "erase the data of an ended run and of the runs under it, for good; the log still verifies, and keeps the reason"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=non_blank, help="its whole id; with --dry-run, the start will do")
    add_reason(parser, required=False)
    parser.add_argument("--dry-run", action="store_true", help="say what would be erased, and erase nothing")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    run_id, dry_run = ids.logged_run_id(options["run"]), options["dry_run"]
    if not (dry_run or options["run"].lower().endswith(run_id)):
        raise Invalid("run", f"An erasure cannot be undone, so give the whole id: {run_id}")
    erased = erasure.erase(command.operator, run_id, reason_of(options), dry_run=dry_run)
    for member in erased:
        command.say(f"{'Would erase' if dry_run else 'Erased'} run {member}")
    if not erased:
        command.say(f"Run {run_id} was erased already.")
