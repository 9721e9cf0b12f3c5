from argparse import ArgumentParser
from typing import Any

from agentpause.management.audit import write_out
from agentpause.management.base import OperatorCommand
from approvals.actions.auditing import evidence

HELP = "seal the log and print its signed checkpoint, to be kept elsewhere"


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    write_out(command, [evidence.checkpoint(command.operator).encode()])
