from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from agentpause.management.arguments import add_reason, non_blank, reason_of
from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import when
from approvals.signin import people


class Command(OperatorCommand):
    help = "Prints a one-time link with which a person first signs in, and emails it to them if it can."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", metavar="USERNAME", type=non_blank, help="a person who is in the configuration")
        add_reason(parser, required=False)
        parser.add_argument(
            "--start-over",
            action="store_true",
            help="first remove their password, authenticator app, passkeys and link to single sign-on, and revoke their"
            " tokens, those of agents that act for them, and their standing grants",
        )

    def handle(self, *args: Any, username: str, start_over: bool, **options: Any) -> None:
        invitation = people.invite(self.operator, username, reason_of(options), start_over=start_over)
        self.say(invitation.link)
        sent = "It was emailed to them too." if invitation.emailed else "It was not emailed, so pass it on."
        self.note(f"The link works once, until {when(invitation.expires_at)}. {sent}")
        if not settings.AGENTPAUSE_PUBLIC_URL:
            self.note("If the portal is at another address, set AGENTPAUSE_PUBLIC_URL.")
