import json
import secrets
from argparse import ArgumentParser
from contextlib import ExitStack
from importlib import resources
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.management import CommandError

from agentpause import server
from agentpause.management.base import OperatorCommand
from agentpause.processes import supervised
from approvals import configfile, models
from approvals.actions import configuration, tokens

WELCOME = """
The agentpause demo is ready at {url}

  Sign in as  support-lead
  Password    {password}

  1. Inbox: refund-bot asks to refund $180. Approve it, deny it, or steer it to $90.
     Its ledger is printed below, and another request follows each decision.
  2. Runs: payout-bot's subagents are moving money. Pause "Pay the suppliers", and
     see each transfer finish first. Then edit a plan, resume, abort or undo.
  3. Runs: restock-bot sleeps while it waits for a supplier. Wake it, send it the signal
     supplier-replied, or let it spend its budget of two sleeps.

finance-lead, auditor and admin have the same password. API docs: {url}/api/v1/docs
Home: {home} holds the ledger and the emails, and is deleted when you press Ctrl-C.
"""


class Command(OperatorCommand):
    help = "Runs the portal in a temporary home of its own, with sample people and live sample agents."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="the port to listen on (%(default)s)")

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        if models.Person.objects.exists():
            raise CommandError("The demo needs a new home. Start it as `agentpause demo`, which makes one.")
        listener, url = server.listen("127.0.0.1", port)
        sample = configfile.read((resources.files("agentpause.demo") / "config.yaml").read_bytes()).configuration
        configuration.apply(self.operator, sample, "The demo's sample team")
        password = secrets.token_hex(6)
        models.Person.objects.update(password=make_password(password))
        for_agents = {
            "url": url,
            "ledger": str(settings.AGENTPAUSE_HOME / "ledger.jsonl"),
            "tokens": {name: tokens.create(self.operator, agent=name, reason="The demo") for name in sample.agents},
        }
        with ExitStack() as stack:

            def start_agents() -> None:
                self.say(WELCOME.format(url=url, password=password, home=settings.AGENTPAUSE_HOME))
                stack.enter_context(supervised("agentpause.demo", env={"AGENTPAUSE_DEMO": json.dumps(for_agents)}))

            server.serve(listener, url, start_agents)
