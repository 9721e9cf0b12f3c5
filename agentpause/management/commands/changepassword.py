"""Django's own command saves the whole row, and would leave the change out of the journal."""

from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from agentpause.management.arguments import non_blank
from agentpause.management.base import OperatorCommand
from agentpause.management.passwords import ask_password
from approvals.commands import accounts
from approvals.signin import passwords


class Command(OperatorCommand):
    help = "Sets the password that a person signs in with, and signs them out everywhere."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", metavar="USERNAME", type=non_blank, help="a person who is in the configuration")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        passwords.require_allowed(accounts.person_named(username))
        try:
            password = ask_password()
        except ValueError as error:
            raise CommandError(error) from None
        except EOFError:
            raise CommandError("Cancelled. Without a terminal, use `agentpause invite`.") from None
        passwords.assign(self.operator, username, password)
        self.say(f"Set the password of {username}")
