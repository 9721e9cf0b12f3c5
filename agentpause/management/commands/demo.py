import json
import secrets
import signal
import threading
from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import ExitStack
from importlib import resources
from socket import socket
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.management import CommandError
from django.db import connections

from agentpause import database, server
from agentpause.demo import history, rest
from agentpause.management.base import OperatorCommand, interruptible
from agentpause.processes import supervised
from approvals import configfile, models
from approvals.commands import configuration, tokens, verification
from audit import sealing

_FILES = resources.files("agentpause.demo")


class Command(OperatorCommand):
    help = "Runs the portal in a temporary home of its own, with sample people and live sample agents."
    migrates = False  # until the port is known to be free

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="the port to listen on (%(default)s)")

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        _stop_with_the_terminal()
        with interruptible("The demo had not started."):
            listener, url = _listen(port)
            self.note("Setting up a portal with a sample team...")
            database.migrate_if_needed()
            if models.Person.objects.exists():
                raise CommandError("The demo needs a new home. Start it as `agentpause demo`, which makes one.")
            password = secrets.token_hex(6)
            agent_tokens = self._make_team(password)
        self._serve(listener, url, password, agent_tokens)

    def _make_team(self, password: str) -> dict[str, str]:
        """Returns each agent's token."""
        sample = configfile.read((_FILES / "config.yaml").read_bytes()).configuration
        configuration.apply(self.operator, sample, "The demo's sample team")
        models.Person.objects.update(password=make_password(password))
        return {name: tokens.create(self.operator, agent=name, reason="The demo") for name in sample.agents}

    def _serve(self, listener: socket, url: str, password: str, agent_tokens: dict[str, str]) -> None:
        settings.ROOT_URLCONF = "agentpause.demo.urls"
        home = settings.AGENTPAUSE_HOME
        for_agents: dict[str, Any] = {"url": url, "ledger": str(home / "ledger.jsonl"), "tokens": agent_tokens}
        agents = rest.connect(**for_agents)
        lent = {name: tokens.create(self.operator, person=name, reason="The demo's history") for name in history.VOTERS}
        tour = (_FILES / "tour.txt").read_text()
        opening = threading.Lock()

        def begin() -> None:
            self.note("Playing its history through the API...")
            history.make(agents, {name: rest.Caller(url, token) for name, token in lent.items()})
            with opening:
                self._close_history(lent.values())
                self.say(tour.format(url=url, link=f"{url}/demo/{password}", password=password, home=home))
                stack.enter_context(supervised("agentpause.demo", env={"AGENTPAUSE_DEMO": json.dumps(for_agents)}))

        with ExitStack() as stack:
            # In a thread, because it calls the server that this one runs.
            server.serve(listener, url, threading.Thread(target=begin, daemon=True).start)
            opening.acquire()  # for good: after an early Ctrl-C, that thread must not open a demo whose home is gone

    def _close_history(self, lent_tokens: Iterable[str]) -> None:
        for token in lent_tokens:
            tokens.revoke(self.operator, token, "The demo's history is made")
        sealing.seal()
        verification.request()  # the worker's first one may have come before the history
        connections.close_all()


def _stop_with_the_terminal() -> None:
    """Closing it would otherwise kill the demo outright, and leave its home behind."""
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # not under nohup
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


def _listen(port: int) -> tuple[socket, str]:
    try:
        return server.listen("127.0.0.1", port)
    except CommandError:
        other = port + 1 if 1024 <= port < 65535 else 8001
        advice = f"Try `make demo PORT={other}`, or `agentpause demo --port {other}`."
        raise CommandError(f"Port {port} is taken, or cannot be used. {advice}") from None
