from argparse import ArgumentParser
from typing import Any

from agentpause.management import identity, ids
from agentpause.management.arguments import add_reason, as_request, whole_number
from agentpause.management.base import OperatorCommand
from agentpause.management.runs import targets
from agentpause.management.runs.words import pause_sentence, standing
from agentpause.management.terminal import as_json
from approvals import access
from approvals.actions import control
from approvals.api import requests, responses
from approvals.api.fields import MAX_SEQ
from approvals.contract.refusals import Invalid
from approvals.contract.state import Agent, Pause, Portal
from approvals.models.store import stored_world

HELP = "lift the pause on a run, an agent or every agent; it takes your token"


def add_arguments(parser: ArgumentParser) -> None:
    targets.add_target(parser)
    add_reason(parser)
    parser.add_argument(
        "--seq",
        metavar="N",
        type=whole_number(0, MAX_SEQ),
        help="says which pause you saw, so that a newer one is not lifted; leave it out to be shown the pause",
    )
    identity.add_token_file(parser)
    targets.add_answer(parser)


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller, world, name = identity.person(options), stored_world(), options["agent"]
    if options["run"]:
        seen = access.run_for(world, caller, ids.run_id(caller, options["run"]), "resume")
        own = next((pause for pause in seen.pauses if pause.source == seen.stream), None)
        resumed = control.resume(caller, seen.id, **_request(own, options))
        said = f"{_outcome(own, 'this run')}\n{standing(resumed)}"
        command.say(as_json(responses.run(resumed)) if options["json"] else said)
        return
    holder: Agent | Portal
    if name:
        pause = access.agent_for(world, caller, name, "resume").pause
        holder = control.resume_agent(caller, name, **_request(pause, options))
    else:
        access.require_administrator(world, caller)
        pause = world.portal().pause
        holder = control.resume_all(caller, **_request(pause, options))
    said = _outcome(pause, f"the agent {name}" if name else "every agent")
    command.say(as_json(responses.pause_state(holder)) if options["json"] else said)


def _outcome(lifted: Pause | None, what: str) -> str:
    return f"Lifted the pause on {what}. Any other pause stands." if lifted else f"There was no pause on {what}."


def _request(pause: Pause | None, options: dict[str, Any]) -> Any:
    if pause and options["seq"] is None:
        raise Invalid("--seq", f"{pause_sentence(pause)}. To lift that pause, add --seq {pause.seq}.")
    # With no pause to see, 0 lifts none that is placed meanwhile.
    return as_request(requests.Resume, reason=options["reason"], seq=options["seq"] or 0)
