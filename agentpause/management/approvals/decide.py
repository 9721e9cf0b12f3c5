from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from agentpause.management import identity, ids
from agentpause.management.approvals import words
from agentpause.management.arguments import add_json, add_reason, as_request, json_value, non_blank
from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import as_json, facts
from approvals import models
from approvals.actions import decisions
from approvals.api import requests, responses
from approvals.contract.state import Approval

HELP = "approve, deny, steer or answer; it takes your token"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("approval", metavar="APPROVAL", type=non_blank, help=ids.HELP)
    parser.add_argument(
        "decision", metavar="DECISION", choices=["approve", "deny", "steer", "answer"], help="%(choices)s"
    )
    add_reason(parser)
    # Django keeps the name `args` for itself.
    parser.add_argument(
        "--args", dest="new_args", metavar="JSON", type=_member("args"), help="for steer: the whole new set, or @FILE"
    )
    parser.add_argument(
        "--instruction",
        metavar="TEXT",
        type=non_blank,
        help="for the agent, except with approve; steer with no --args denies the step",
    )
    parser.add_argument(
        "--answer", metavar="JSON", type=_member("answer"), help="for answer: such as '\"yes\"' or 3, or @FILE"
    )
    identity.add_token_file(parser)
    add_json(parser, "the approval")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller = identity.person(options)
    body = {name: options[name] for name in ("decision", "reason", "instruction")}
    decision = as_request(requests.Decision, **body, **(options["new_args"] or {}), **(options["answer"] or {}))
    approval = decisions.decide(caller, ids.approval_token(caller, options["approval"]), decision)
    command.say(as_json(responses.approval(approval)) if options["json"] else _outcome(approval))


def _member(name: str) -> Callable[[str], dict[str, Any]]:
    """As a part of the body, so that null is not taken for a flag left out."""
    return lambda text: {name: json_value(text)}


def _outcome(approval: Approval) -> str:
    lines = [f"Approval {ids.short(approval.token)} is {words.status(approval)}."]
    for row in models.Approval.objects.filter(run=approval.run, key=approval.key, status="pending"):
        lines += [f"The step still waits, on approval {ids.short(row.token)}:", facts(words.holds(row.record))]
    return "\n".join(lines)
