"""Django's own command saves a row directly, which would leave the new administrator out of the journal."""

import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from agentpause.management.base import OperatorCommand
from agentpause.management.passwords import ask_password
from approvals.commands.accounts import create_administrator
from approvals.configfile import names


class Command(OperatorCommand):
    help = "Creates an administrator, who is also an approver."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--username",
            default=os.environ.get("DJANGO_SUPERUSER_USERNAME", ""),
            help="asked for, unless DJANGO_SUPERUSER_USERNAME is set",
        )
        parser.add_argument(
            "--email",
            default=os.environ.get("DJANGO_SUPERUSER_EMAIL", ""),
            help="their address (DJANGO_SUPERUSER_EMAIL, or none)",
        )
        parser.add_argument(
            "--noinput",
            "--no-input",
            action="store_false",
            dest="interactive",
            help="ask nothing, and take the password from DJANGO_SUPERUSER_PASSWORD",
        )

    def handle(self, *args: Any, username: str, email: str, interactive: bool, **options: Any) -> None:
        try:
            username = names.username(username or (input("Username: ") if interactive else ""))
            email = email and names.email(email)
            password = None
            if settings.AGENTPAUSE_PASSWORDS:
                password = ask_password() if interactive else os.environ.get("DJANGO_SUPERUSER_PASSWORD") or None
        except ValueError as error:
            raise CommandError(error) from None
        except EOFError:
            raise CommandError("Cancelled. Without a terminal, use --noinput.") from None
        create_administrator(self.operator, username, email, password)
        self.say(f"Created the administrator {username}")
