from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from agentpause.management.base import OperatorCommand
from approvals.signin import people


class Command(OperatorCommand):
    help = "Prints a one-time link with which a person first signs in, and emails it to them if it can."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--reason", default="Invited at the command line", help="why, for the journal")
        parser.add_argument(
            "--start-over",
            action="store_true",
            help="first remove their password, authenticator app and link to single sign-on",
        )

    def handle(self, *args: Any, username: str, reason: str, start_over: bool, **options: Any) -> None:
        invitation = people.invite(self.operator, username, reason, start_over=start_over)
        self.say(invitation.link)
        sent = "It was emailed to them too." if invitation.emailed else "It was not emailed, so pass it on."
        self.stderr.write(f"The link works once, until {invitation.expires_at:%Y-%m-%d %H:%M %Z}. {sent}", str)
        if not settings.AGENTPAUSE_PUBLIC_URL:
            self.stderr.write("If the portal is at another address, set AGENTPAUSE_PUBLIC_URL.", str)
