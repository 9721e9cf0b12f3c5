from argparse import SUPPRESS, ArgumentParser
from typing import Any

from agentpause import processes, secret_key, worker
from agentpause.management.base import OperatorCommand, require_signing_key


class Command(OperatorCommand):
    help = "Runs the background worker alone. It enforces deadlines, seals the log and sends notifications."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, supervised: bool, **options: Any) -> None:
        require_signing_key()
        secret_key.require()
        if supervised:
            worker.run()
            return
        # The clusters run in a child, so that they stop even if this process is killed outright.
        stopping = processes.stop_signal()
        with processes.supervised("agentpause", "worker", "--supervised"):
            stopping.wait()
