from typing import Any

from agentpause.management.base import OperatorCommand
from approvals import configfile
from approvals.commands import configuration


class Command(OperatorCommand):
    help = "Prints the people, agents and audit settings as a file that `apply` takes. It holds no secret."

    def handle(self, *args: Any, **options: Any) -> None:
        self.say(configfile.write(configuration.current(self.operator)))
