from typing import Any

from django.core.management import CommandError

from agentpause.management.base import CommandGroup
from audit.keys import CannotSign
from audit.models import Entry
from audit.verifier.faults import Fault


class Command(CommandGroup):
    help = "Exports and verifies the log, reports on it, and erases runs or keeps them from being erased."
    package = "agentpause.management.audit"
    subcommands = ("key", "checkpoint", "export", "receipt", "verify", "report", "erase", "hold")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            super().handle(*args, **options)
        except (CannotSign, Fault) as error:
            raise CommandError(error) from None
        except Entry.DoesNotExist:
            raise CommandError("An entry is missing from the log. `agentpause audit verify` says which.") from None
