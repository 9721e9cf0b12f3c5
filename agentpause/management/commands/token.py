from argparse import ArgumentParser
from datetime import timedelta
from typing import Any, get_args

from django.utils import timezone

from agentpause.management.arguments import add_reason, add_subcommand, add_subcommands, duration, non_blank, reason_of
from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import table, when
from approvals import models
from approvals.commands import tokens
from approvals.domain.records import Scope, Token


class Command(OperatorCommand):
    help = "Creates, lists, rotates and revokes API tokens."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = add_subcommands(parser, "action")
        create = add_subcommand(actions, "create", "print a new token; only its hash is stored")
        holder = create.add_mutually_exclusive_group(required=True)
        holder.add_argument("--agent", metavar="NAME", type=non_blank, help="a token for this agent")
        holder.add_argument("--person", metavar="USERNAME", type=non_blank, help="a token for this person")
        create.add_argument(
            "--expires",
            metavar="DURATION",
            type=duration,
            help="such as 12h or 90d (a person's: 30d; an agent's: never)",
        )
        create.add_argument("--scope", choices=get_args(Scope), default="full", help="what it may do (%(default)s)")
        create.add_argument(
            "--for",
            dest="acts_for",
            metavar="USERNAME",
            type=non_blank,
            help="whom the agent acts for; they cannot vote on its requests",
        )
        add_subcommand(actions, "list", "list the tokens, without their secrets")
        revoke = add_subcommand(actions, "revoke", "make a token stop working")
        rotate = add_subcommand(actions, "rotate", "print a new token on the same terms, and end the old one")
        rotate.add_argument(
            "--overlap", metavar="DURATION", type=duration, help="how long the old one goes on working (not at all)"
        )
        for action in (revoke, rotate):
            action.add_argument(
                "token", metavar="TOKEN", type=non_blank, help="its id from `token list`, or the token itself"
            )
        for action in (create, revoke, rotate):
            add_reason(action, required=False)

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "create":
            holder = {name: options[name] for name in ("agent", "person", "acts_for", "scope")}
            self.say(tokens.create(self.operator, reason=reason_of(options), lifetime=options["expires"], **holder))
        elif action == "rotate":
            self.say(
                tokens.rotate(self.operator, options["token"], reason_of(options), options["overlap"] or timedelta())
            )
        elif action == "revoke":
            self.say(f"Revoked token {tokens.revoke(self.operator, options['token'], reason_of(options))}")
        else:
            rows = [_row(token.record) for token in models.Token.objects.order_by("created_at")]
            self.say(table([("ID", "HOLDER", "SCOPE", "STATE"), *rows]) if rows else "No tokens.")


def _row(token: Token) -> tuple[str, str, str, str]:
    holder = f"agent {token.agent}" if token.agent else f"person {token.person}"
    if token.revoked_at:
        state = "revoked"
    elif token.expires_at:
        state = f"{'expires' if token.expires_at > timezone.now() else 'expired'} {when(token.expires_at)}"
    else:
        state = "never expires"
    return token.id, f"{holder} for {token.acts_for}" if token.acts_for else holder, token.scope, state
