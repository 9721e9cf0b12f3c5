import json
import secrets
import threading
from argparse import ArgumentParser
from contextlib import ExitStack
from importlib import resources
from socket import socket
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.management import CommandError
from django.db import connections

from agentpause import server
from agentpause.demo import history, rest
from agentpause.management.base import OperatorCommand
from agentpause.processes import supervised
from approvals import configfile, models
from approvals.actions import configuration, tokens
from approvals.actions.auditing import verification
from audit import sealing

_FILES = resources.files("agentpause.demo")


class Command(OperatorCommand):
    help = "Runs the portal in a temporary home of its own, with sample people and live sample agents."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="the port to listen on (%(default)s)")

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        if models.Person.objects.exists():
            raise CommandError("The demo needs a new home. Start it as `agentpause demo`, which makes one.")
        listener, url = _listen(port)
        settings.ROOT_URLCONF = "agentpause.demo.urls"
        sample = configfile.read((_FILES / "config.yaml").read_bytes()).configuration
        configuration.apply(self.operator, sample, "The demo's sample team")
        password = secrets.token_hex(6)
        models.Person.objects.update(password=make_password(password))
        for_agents: dict[str, Any] = {
            "url": url,
            "ledger": str(settings.AGENTPAUSE_HOME / "ledger.jsonl"),
            "tokens": {name: tokens.create(self.operator, agent=name, reason="The demo") for name in sample.agents},
        }
        tour = (_FILES / "tour.txt").read_text()
        with ExitStack() as stack:

            def begin() -> None:
                self._make_history(url, rest.connect(**for_agents))
                link = f"{url}/demo/{password}"
                self.say(tour.format(url=url, link=link, password=password, home=settings.AGENTPAUSE_HOME))
                stack.enter_context(supervised("agentpause.demo", env={"AGENTPAUSE_DEMO": json.dumps(for_agents)}))

            # In a thread, because it calls the server that this one runs.
            server.serve(listener, url, threading.Thread(target=begin, daemon=True).start)

    def _make_history(self, url: str, agents: dict[str, rest.Agent]) -> None:
        lent = {name: tokens.create(self.operator, person=name, reason="The demo's history") for name in history.VOTERS}
        history.make(agents, {name: rest.Caller(url, token) for name, token in lent.items()})
        for token in lent.values():
            tokens.revoke(self.operator, token, "The demo's history is made")
        sealing.seal()
        verification.request()  # the worker's first one may have come before the history
        connections.close_all()


def _listen(port: int) -> tuple[socket, str]:
    try:
        return server.listen("127.0.0.1", port)
    except CommandError:
        other = port + 1 if 1024 <= port < 65535 else 8001
        advice = f"Try `make demo PORT={other}`, or `agentpause demo --port {other}`."
        raise CommandError(f"Port {port} is taken, or cannot be used. {advice}") from None
