from argparse import ArgumentParser
from typing import Any

from agentpause.management.audit import write_out
from agentpause.management.base import OperatorCommand, non_blank
from approvals.actions import reports
from approvals.contract.refusals import Invalid

HELP = "print a CSV row for each action that an agent asked to take, with who decided and the outcome"


def add_arguments(parser: ArgumentParser) -> None:
    when = "a date such as 2027-01-31, or a time such as 2027-01-31T14:30; in the portal's zone unless it names one"
    parser.add_argument("--from", metavar="WHEN", type=non_blank, help=when)
    parser.add_argument("--to", metavar="WHEN", type=non_blank, help="the same; a date includes that day")
    parser.add_argument("--agent", metavar="NAME", type=non_blank, help="only this agent's actions")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    given = {name: options[name] for name in ("from", "to", "agent") if options[name]}
    try:
        write_out(command, reports.report(command.operator, given))
    except Invalid as refusal:
        raise Invalid(f"--{refusal.field}", refusal.problem) from None
