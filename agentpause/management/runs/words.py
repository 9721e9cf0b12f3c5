"""How a run and a pause read in a terminal."""

from agentpause.management import ids
from agentpause.management.terminal import clipped, printable, when
from approvals.admin.words.runs import status_sentence
from approvals.admin.words.text import plain
from approvals.contract.state import Pause, Run


def standing(run: Run) -> str:
    return printable(f"Run {ids.short(run.id)} is {run.status}. {plain(status_sentence(run))}")


def pause_sentence(pause: Pause) -> str:
    kind, _, name = pause.source.partition(":")
    what = {"run": f"run {ids.short(name)}", "agent": f"the agent {name}", "portal": "every agent"}[kind]
    return printable(f"{pause.by.name} paused {what} at {when(pause.at)}: “{clipped(pause.reason, 500)}”")


def how_to_resume(pause: Pause) -> str:
    kind, _, name = pause.source.partition(":")
    target = {"run": ids.short(name), "agent": f"--agent {name}", "portal": "--all"}[kind]
    return f"agentpause runs resume {target} --seq {pause.seq} --reason TEXT"
