from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from agentpause.management import ids
from agentpause.management.arguments import add_json, non_blank
from agentpause.management.base import OperatorCommand
from agentpause.management.runs.words import how_to_resume, pause_sentence, standing
from agentpause.management.terminal import as_json, clipped, facts, table, when
from approvals import masking, models, sizes
from approvals.actions.reads import read_run
from approvals.admin.words.runs import why_not_stopped
from approvals.admin.words.text import plain
from approvals.admin.words.values import call
from approvals.api import responses
from approvals.contract.state import Run, Step
from audit import jsontext

HELP = "show where a run stands, its pauses and its latest steps"
_MOST_STEPS = 20
_MOST_CHARACTERS = 500


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=non_blank, help=ids.HELP)
    add_json(parser, "the run")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    _, found = read_run(command.operator, ids.run_id(command.operator, options["run"]))
    if options["json"]:
        command.say(as_json(responses.run(found)))
        return
    command.say(f"{standing(found)}\n\n{facts(_facts(found))}")
    latest, more = sizes.first_page(models.Step.objects.filter(run=found.id).order_by("-seq"), _MOST_STEPS)
    if latest:
        rows = [_row(step.record) for step in reversed(latest)]
        command.say("\n" + table([("STEP", "STATE", "APPROVAL", "CALL"), *rows]))
    if more:
        command.note(f"These are its latest {len(latest)} steps. `agentpause runs tail` goes further back.")


def _facts(run: Run) -> Iterator[tuple[str, str | None]]:
    yield "Run", run.id
    yield "Key", run.key
    yield "Intent", clipped(run.declared.intent, _MOST_CHARACTERS)
    yield "Agent", run.agent
    yield "Owner", run.owner
    yield "Parent", run.parent
    if run.children:
        yield "Below it", f"{run.children}, of which {run.open_children} open (agentpause runs list --parent RUN)"
    yield "Opened", when(run.opened_at)
    yield "Last contact", when(run.last_contact_at)
    yield "Plan", _brief(run.plan or None)
    yield "Next", _brief(run.next)
    yield "Result", _brief(run.result)
    if run.dormancy:
        yield "Asleep", clipped(run.dormancy.reason, _MOST_CHARACTERS)
    for pause in run.pauses:
        yield "Pause", pause_sentence(pause)
        # Only a run's own pause has its seq from this run's journal. For another, `resume` gives it.
        yield "To resume", how_to_resume(pause) if pause in run.own_pauses[-1:] else None
    if run.pauses and not run.stopped:
        yield "Not stopped", plain(why_not_stopped(run))


def _brief(value: Any) -> str | None:
    if value is None:
        return None
    return clipped(value if isinstance(value, str) else jsontext.dumps(masking.value(value)), _MOST_CHARACTERS)


def _row(step: Step) -> tuple[str, ...]:
    question = step.proposal.question
    asked = clipped(question.prompt, 160) if question else plain(call(step.tool or "", step.args))
    return clipped(step.key, 40), step.state, ids.short(step.approval or "-"), asked
