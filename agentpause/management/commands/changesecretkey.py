from typing import Any

from agentpause import secret_key
from agentpause.management.base import OperatorCommand


class Command(OperatorCommand):
    help = "Makes this node's secret key the one that every node must have. Sessions and one-time links end."

    def handle(self, *args: Any, **options: Any) -> None:
        secret_key.adopt()
        self.say("This secret key is now the portal's. Restart every node and worker with it.")
