from argparse import ArgumentParser
from typing import Any

from agentpause.management import identity, ids
from agentpause.management.arguments import add_json, add_reason, as_request, non_blank
from agentpause.management.base import OperatorCommand
from agentpause.management.runs import targets
from agentpause.management.runs.words import standing
from agentpause.management.terminal import as_json
from approvals.actions import control
from approvals.api import requests, responses

HELP = "end a run and those below it for good, and withdraw their approvals"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=non_blank, help=ids.HELP)
    add_reason(parser)
    targets.add_force(parser)
    identity.add_token_file(parser, stopping=True)
    add_json(parser, "the run")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller = identity.stopper(command, options)
    request = as_request(requests.Forceful, reason=options["reason"], force=options["force"])
    aborted = control.abort(caller, ids.run_id(caller, options["run"]), **request)
    command.say(as_json(responses.run(aborted)) if options["json"] else standing(aborted))
