from django.apps import AppConfig
from django.core import checks


class WiringConfig(AppConfig):
    name = "agentpause"

    def ready(self) -> None:
        from agentpause.checks import database, variables

        checks.register(variables.check, "agentpause", deploy=True)
        checks.register(database.check, "agentpause", deploy=True)
