from argparse import ArgumentParser
from typing import Any

from agentpause.management.base import OperatorCommand
from approvals.actions.auditing import evidence

HELP = "print the verifier key, with which anyone can check the log"


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    command.say(evidence.verifier_key(command.operator))
