from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from agentpause.management import ids
from agentpause.management.approvals import words
from agentpause.management.arguments import add_json, non_blank
from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import as_json, clipped, facts, indented, printable, when
from approvals.actions.reads import read_approval
from approvals.api import responses
from approvals.contract.state import Approval, Run

HELP = "show why a step was held, who may decide, and its arguments whole"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("approval", metavar="APPROVAL", type=non_blank, help=ids.HELP)
    add_json(parser, "the approval")


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    world, approval = read_approval(command.operator, ids.approval_token(command.operator, options["approval"]))
    if options["json"]:
        command.say(as_json(responses.approval(approval)))
        return
    # What would run comes last, so that nothing else of the agent's can push it off the screen.
    command.say("\n\n".join([facts(_facts(approval, world.run(approval.run))), *_in_full(approval)]))


def _facts(approval: Approval, run: Run) -> Iterator[tuple[str, str | None]]:
    yield "Approval", approval.token
    yield "Status", words.status(approval)
    yield "Agent", run.agent
    yield "Run", f"{ids.short(run.id)}, which is {run.status}: “{clipped(run.declared.intent, 160)}”"
    yield "Step", approval.key
    yield "Requested", when(approval.requested_at)
    yield ("Closed", when(approval.closed_at)) if approval.closed_at else ("Expires", when(approval.expires_at))
    yield from words.holds(approval)
    yield "Agent's claim", approval.reason and f"“{clipped(approval.reason, 2000)}”"
    if decision := approval.decision:
        yield "Reason", decision.reason
        yield "Instruction", decision.instruction


def _in_full(approval: Approval) -> Iterator[str]:
    if question := approval.question:
        yield "\n  ".join(["The agent asks:", *map(printable, question.prompt.split("\n"))])
        if question.schema is not None:
            yield f"The answer must fit this JSON Schema:\n{indented(question.schema)}"
    else:
        yield f"The agent asks to run {printable(approval.tool or '')} with:\n{indented(approval.args)}"
    decision = approval.decision
    if decision and decision.args is not None:
        yield f"It was steered to:\n{indented(decision.args)}"
    if decision and decision.decision == "answer":
        yield f"The answer was:\n{indented(decision.answer)}"
