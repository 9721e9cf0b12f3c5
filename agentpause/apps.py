from django.apps import AppConfig
from django.core import checks


class WiringConfig(AppConfig):
    name = "agentpause"

    def ready(self) -> None:
        from agentpause.checks import check_database, check_variables

        checks.register(check_variables, "agentpause", deploy=True)
        checks.register(check_database, "agentpause", deploy=True)
