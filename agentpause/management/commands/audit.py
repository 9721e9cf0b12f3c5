import pkgutil
from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from django.core.management import CommandError

from agentpause.management import audit as subcommands
from agentpause.management.base import OperatorCommand
from audit.keys import CannotSign
from audit.models import Entry
from audit.verifier.faults import Fault


class Command(OperatorCommand):
    help = "Exports and verifies the log, and prints its key, checkpoints and receipts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        choices = parser.add_subparsers(dest="subcommand", required=True)
        for found in pkgutil.iter_modules(subcommands.__path__):
            module = import_module(f"{subcommands.__name__}.{found.name}")
            module.add_arguments(choices.add_parser(found.name, help=module.HELP, description=module.HELP))

    def handle(self, *args: Any, subcommand: str, **options: Any) -> None:
        try:
            import_module(f"{subcommands.__name__}.{subcommand}").run(self, options)
        except (CannotSign, Fault) as error:
            raise CommandError(error) from None
        except Entry.DoesNotExist:
            raise CommandError("An entry is missing from the log. `agentpause audit verify` says which.") from None
