from argparse import ArgumentParser
from datetime import timedelta
from typing import Any, get_args

from django.utils import timezone

from agentpause.management.base import OperatorCommand, duration
from approvals import models
from approvals.actions import tokens
from approvals.contract.state import Scope, Token


class Command(OperatorCommand):
    help = "Creates, lists, rotates and revokes API tokens."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token; only its hash is stored")
        holder = create.add_mutually_exclusive_group(required=True)
        holder.add_argument("--agent", metavar="NAME")
        holder.add_argument("--person", metavar="USERNAME")
        create.add_argument(
            "--expires", metavar="DURATION", help="such as 12h or 90d (a person's: 30d; an agent's: never)"
        )
        create.add_argument("--scope", choices=get_args(Scope), default="full")
        create.add_argument(
            "--for",
            dest="acts_for",
            metavar="USERNAME",
            help="whom the agent acts for; they cannot vote on its requests",
        )
        actions.add_parser("list", help="list the tokens, without their secrets")
        revoke = actions.add_parser("revoke", help="make a token stop working")
        rotate = actions.add_parser("rotate", help="print a new token on the same terms, and end the old one")
        rotate.add_argument("--overlap", metavar="DURATION", help="how long the old one goes on working (not at all)")
        for action in (revoke, rotate):
            action.add_argument("token", help="its id from `token list`, or the token itself")
        for action in (create, revoke, rotate):
            action.add_argument("--reason", default="", help="why, for the journal")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        reason = options.get("reason", "").strip() or "From the command line"
        if action == "create":
            holder = {name: options[name] for name in ("agent", "person", "acts_for", "scope")}
            lifetime = None if options["expires"] is None else duration("--expires", options["expires"])
            self.say(tokens.create(self.operator, reason=reason, lifetime=lifetime, **holder))
        elif action == "rotate":
            overlap = timedelta() if options["overlap"] is None else duration("--overlap", options["overlap"])
            self.say(tokens.rotate(self.operator, options["token"], reason, overlap))
        elif action == "revoke":
            self.say(f"Revoked token {tokens.revoke(self.operator, options['token'], reason)}")
        else:
            rows = [
                ("ID", "HOLDER", "SCOPE", "STATE"),
                *(_row(t.record) for t in models.Token.objects.order_by("created_at")),
            ]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            for row in rows:
                self.say("  ".join(map(str.ljust, row, widths)).rstrip())


def _row(token: Token) -> tuple[str, str, str, str]:
    holder = f"agent {token.agent}" if token.agent else f"person {token.person}"
    if token.revoked_at:
        state = "revoked"
    elif token.expires_at:
        state = f"{'expires' if token.expires_at > timezone.now() else 'expired'} {token.expires_at:%Y-%m-%d %H:%M} UTC"
    else:
        state = "never expires"
    return token.id, f"{holder} for {token.acts_for}" if token.acts_for else holder, token.scope, state
