from argparse import ArgumentParser
from datetime import datetime
from typing import Any

from django.utils import timezone

from agentpause.management import identity, ids
from agentpause.management.arguments import add_reason, as_request, duration
from agentpause.management.base import OperatorCommand
from agentpause.management.runs import targets
from agentpause.management.runs.words import how_to_resume, pause_sentence, standing
from agentpause.management.terminal import as_json, when
from approvals.actions import control
from approvals.admin.words.runs import grace_of
from approvals.api import requests, responses
from approvals.contract.state import Pause
from approvals.contract.state.pauses import grace_end

HELP = "pause a run and those below it, an agent, or every agent"


def add_arguments(parser: ArgumentParser) -> None:
    targets.add_target(parser)
    add_reason(parser)
    parser.add_argument(
        "--grace",
        metavar="DURATION",
        type=_grace,
        default=0,
        help="let a run go on to its next pause point, for this long; without it, its very next step stops",
    )
    targets.add_force(parser)
    identity.add_token_file(parser, stopping=True)
    targets.add_answer(parser)


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller = identity.stopper(command, options)
    order = as_request(requests.Pause, reason=options["reason"], grace_seconds=options["grace"], force=options["force"])
    if options["run"]:
        paused = control.pause(caller, ids.run_id(caller, options["run"]), order)
        own = _placed(paused.own_pauses, grace_of(paused))
        command.say(as_json(responses.run(paused)) if options["json"] else "\n".join([standing(paused), *own]))
        return
    holder = control.pause_agents(caller, options["agent"], order)
    said = "\n".join(_placed(holder.pauses, grace_end(holder.pauses, timezone.now())))
    command.say(as_json(responses.pause_state(holder)) if options["json"] else said)


def _grace(text: str) -> int:
    return 0 if text in ("0", "0s") else int(duration(text).total_seconds())


def _placed(pauses: tuple[Pause, ...], grace: datetime | None) -> list[str]:
    lines = [*map(pause_sentence, pauses)]
    if grace:
        lines.append(
            f"A run that declared pause points may act until {when(grace)}. To stop now, pause without --grace."
        )
    return [*lines, *(f"To resume: {how_to_resume(latest)}" for latest in pauses[-1:])]
