from argparse import ArgumentParser
from typing import Any, get_args

from agentpause.management import ids, listing
from agentpause.management.approvals import selection
from agentpause.management.approvals.words import agents_of
from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import as_json, table, when
from approvals.admin.words.text import plain
from approvals.admin.words.values import request
from approvals.api import responses
from approvals.contract.state.steps import ApprovalStatus

HELP = "list the approvals that are pending, or others, newest first"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--status",
        metavar="STATUS",
        choices=[*get_args(ApprovalStatus), "any"],
        action="append",
        help="%(choices)s; may be repeated (pending)",
    )
    selection.add_filters(parser)
    listing.add_paging(parser)


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    rows, statuses = selection.selected(command.operator, options), options["status"] or ["pending"]
    if "any" not in statuses:
        rows = rows.filter(status__in=statuses)
    approvals, cursor = listing.page(rows, "requested_at", options)
    if options["json"]:
        command.say(as_json(responses.Page(responses.approvals(approvals), cursor)))
        return
    agents = agents_of(approvals)
    lines = [
        (ids.short(it.token), it.status, agents[it.run], when(it.requested_at), plain(request(it))) for it in approvals
    ]
    none = "No approvals." if options["status"] else "No approval is pending."
    command.say(table([("APPROVAL", "STATUS", "AGENT", "REQUESTED", "REQUEST"), *lines]) if lines else none)
    if cursor:
        command.note(listing.more(cursor))
