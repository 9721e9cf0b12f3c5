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
from approvals.contract.state import Pause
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
        resumed, lifted = control.resume(caller, seen.id, **_request(seen.own_pauses, options))
        said = f"{_outcome(lifted, 'this run')}\n{standing(resumed)}"
        command.say(as_json(responses.run(resumed)) if options["json"] else said)
        return
    shown = access.agents_for(world, caller, name, "resume").pauses
    holder, lifted = control.resume_agents(caller, name, **_request(shown, options))
    said = _outcome(lifted, f"the agent {name}" if name else "every agent")
    command.say(as_json(responses.pause_state(holder)) if options["json"] else said)


def _outcome(lifted: tuple[Pause, ...], what: str) -> str:
    if not lifted:
        return f"There was no pause on {what}."
    named = (f"  {pause_sentence(pause)}" for pause in lifted)
    return "\n".join([f"Lifted the pause{'s' * (len(lifted) > 1)} on {what}. Any other pause stands.", *named])


def _request(pauses: tuple[Pause, ...], options: dict[str, Any]) -> Any:
    if pauses and options["seq"] is None:
        which = "that pause" if len(pauses) == 1 else "those pauses"
        raise Invalid(
            "--seq", f"{'. '.join(map(pause_sentence, pauses))}. To lift {which}, add --seq {pauses[-1].seq}."
        )
    # With no pause to see, 0 lifts none that is placed meanwhile.
    return as_request(requests.Resume, reason=options["reason"], seq=options["seq"] or 0)
