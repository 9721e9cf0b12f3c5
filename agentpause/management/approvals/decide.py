import shlex
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from agentpause.management import identity, ids
from agentpause.management.approvals import words
from agentpause.management.arguments import add_json, add_reason, as_request, json_value, non_blank
from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import as_json, facts
from approvals import access, models
from approvals.actions import decisions
from approvals.api import requests, responses
from approvals.contract.refusals import Invalid
from approvals.contract.state import Approval
from approvals.models.store import stored_world
from audit import jsontext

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
    parser.add_argument(
        "--totals", metavar="JSON", type=_member("totals"), help="the totals that you saw; asked for if one has grown"
    )
    identity.add_token_file(parser)
    add_json(parser, "the approval")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller = identity.person(options)
    body = {name: options[name] for name in ("decision", "reason", "instruction")}
    for member in ("new_args", "answer", "totals"):
        body |= options[member] or {}
    decision, token = as_request(requests.Decision, **body), ids.approval_token(caller, options["approval"])
    if not decision.totals and (decision.decision == "approve" or decision.args is not None):
        _require_no_growth(access.approval_for(stored_world(), caller, token, decide=True))
    approval = decisions.decide(caller, token, decision)
    command.say(as_json(responses.approval(approval)) if options["json"] else _outcome(approval))


def _member(name: str) -> Callable[[str], dict[str, Any]]:
    """As a part of the body, so that null is not taken for a flag left out."""
    return lambda text: {name: json_value(text)}


def _require_no_growth(approval: Approval) -> None:
    """A vote on the request's own figures would only be asked for again."""
    present = responses.approval(approval).totals
    if any(rule.reached is not None and present.get(rule.id, 0) > rule.reached for rule in approval.rules):
        flag = f"--totals {shlex.quote(jsontext.dumps(present))}"
        raise Invalid("--totals", f"A total has grown since the request was made. To decide on today's, add {flag}")


def _outcome(approval: Approval) -> str:
    lines = [f"Approval {ids.short(approval.token)} is {words.status(approval)}."]
    for row in models.Approval.objects.filter(run=approval.run, key=approval.key, status="pending"):
        lines += [f"The step still waits, on approval {ids.short(row.token)}:", facts(words.holds(row.record))]
    return "\n".join(lines)
