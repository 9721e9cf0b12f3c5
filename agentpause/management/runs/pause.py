from argparse import ArgumentParser
from typing import Any

from agentpause.management import identity, ids
from agentpause.management.arguments import add_reason, as_request, duration
from agentpause.management.base import OperatorCommand
from agentpause.management.runs import targets
from agentpause.management.runs.words import how_to_resume, pause_sentence, standing
from agentpause.management.terminal import as_json
from approvals.actions import control
from approvals.api import requests, responses
from approvals.contract.pauses import PauseOrder
from approvals.contract.state import Agent, Pause, Portal

HELP = "pause a run and those below it, an agent, or every agent"
_GRACE_SECONDS = PauseOrder("").grace_seconds


def add_arguments(parser: ArgumentParser) -> None:
    targets.add_target(parser)
    add_reason(parser)
    parser.add_argument(
        "--grace",
        metavar="DURATION",
        type=_grace,
        default=_GRACE_SECONDS,
        help="how long a run has to reach a pause point (%(default)ss); 0 stops it at its next step",
    )
    targets.add_force(parser)
    identity.add_token_file(parser, stopping=True)
    targets.add_answer(parser)


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller = identity.stopper(command, options)
    order = as_request(requests.Pause, reason=options["reason"], grace_seconds=options["grace"], force=options["force"])
    if options["run"]:
        paused = control.pause(caller, ids.run_id(caller, options["run"]), order)
        own = [_placed(pause) for pause in paused.pauses if pause.source == paused.stream]
        command.say(as_json(responses.run(paused)) if options["json"] else "\n".join([standing(paused), *own]))
        return
    name = options["agent"]
    holder: Agent | Portal = control.pause_agent(caller, name, order) if name else control.pause_all(caller, order)
    assert holder.pause
    command.say(as_json(responses.pause_state(holder)) if options["json"] else _placed(holder.pause))


def _grace(text: str) -> int:
    return 0 if text in ("0", "0s") else int(duration(text).total_seconds())


def _placed(pause: Pause) -> str:
    return f"{pause_sentence(pause)}\nTo resume: {how_to_resume(pause)}"
