from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from agentpause.management.arguments import non_blank
from agentpause.management.audit import write_out
from agentpause.management.base import OperatorCommand
from approvals.actions.auditing import reports, verification
from approvals.contract.refusals import Invalid
from audit.verifier.faults import Fault

HELP = "print a CSV row for each action that an agent asked to take, with who decided and the outcome"


def add_arguments(parser: ArgumentParser) -> None:
    when = "a date such as 2027-01-31, or a time such as 2027-01-31T14:30; in the portal's zone unless it names one"
    parser.add_argument("--from", metavar="WHEN", type=non_blank, help=when)
    parser.add_argument("--to", metavar="WHEN", type=non_blank, help="the same; a date includes that day")
    parser.add_argument("--agent", metavar="NAME", type=non_blank, help="only this agent's actions")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    given = {name: options[name] for name in ("from", "to", "agent") if options[name]}
    try:
        write_out(command, _readable(reports.report(command.operator, given)))
    except Invalid as refusal:
        raise Invalid(f"--{refusal.field}", refusal.problem) from None


def _readable(lines: Iterator[bytes]) -> Iterator[bytes]:
    try:
        with verification.reading("The log"):
            yield from lines
    except Fault as fault:
        raise Fault(f"The report is incomplete, and `agentpause audit verify` says more. {fault}") from None
