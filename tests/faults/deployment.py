"""Two web nodes, two workers and three replicas of the agents, each started again when it is gone."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

from tests.faults import typescript, work
from tests.support.portal import ROOT, Portal, eventually, free_port

_START_SECONDS = 4


class Service:
    def __init__(self, log, env, *arguments, port=None):
        self.process = None
        self.port = port
        self.thaw_at = None
        self._log, self._env, self._arguments = log, env, arguments

    def keep_running(self):
        if self.process is None or self.process.poll() is not None:
            self.close()
            with self._log.open("a") as log:
                command = [sys.executable, "-m", *self._arguments]
                pipes = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
                self.process = subprocess.Popen(command, env=self._env, process_group=0, **pipes)
            self._started, self.thaw_at = time.monotonic(), None
        elif self.thaw_at and self.thaw_at < time.monotonic():
            self.thaw_at = None
            self.send(signal.SIGCONT)

    def is_at_work(self):
        """Killing a process that has not got going would show nothing."""
        if self.port is None:
            return not self.thaw_at and time.monotonic() > self._started + _START_SECONDS
        with socket.socket() as line:
            return line.connect_ex(("127.0.0.1", self.port)) == 0

    def send(self, number):
        """To its whole group: a worker is a dozen processes."""
        if process := self.process:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, number)

    def close(self):
        self.send(signal.SIGKILL)
        if self.process:
            self.process.stdin.close()
            self.process.wait()
            self.process = None


class Deployment:
    def __init__(self, directory, database_url):
        self._directory = directory
        self.operator = Portal(directory)
        # Nothing of the developer's own portal, mail server or proxy may reach these processes.
        ours = {"AGENTPAUSE_HOME": self.operator.env["AGENTPAUSE_HOME"], "PYTHONPATH": f"{ROOT}:{ROOT / 'client'}"}
        self._env = self.operator.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith("AGENTPAUSE_")},
            **ours,
            "AGENTPAUSE_DATABASE_URL": database_url,
            "AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES": "true",
            "DJANGO_SETTINGS_MODULE": "agentpause.settings",
            "no_proxy": "*",
            # Nothing here speaks TLS, and loading the trusted certificates is most of what a webhook costs.
            "SSL_CERT_FILE": "",
            "SSL_CERT_DIR": str(directory),
        }
        self.nodes = [
            self._service(f"web-{index}", "agentpause", "serve", "--no-worker", "--port", str(port), port=port)
            for index, port in enumerate([free_port(), free_port()])
        ]
        self.workers = [self._service(f"worker-{index}", "agentpause", "worker", "--supervised") for index in range(2)]
        self.agents = []
        self._operating = threading.Lock()

    def configure(self, destination):
        """Returns the tokens, by their holders' names."""
        self.operator.command("migrate")
        self.apply(work.config(destination))
        holders = {**dict.fromkeys(work.PEOPLE, "--person"), work.SHOP: "--agent", work.HELPER: "--agent"}
        return {name: self.operator.command("token", "create", kind, name).strip() for name, kind in holders.items()}

    def add_agents(self, url, ledger_port, tokens):
        self._env |= {"SHOP_TOKEN": tokens[work.SHOP], "HELPER_TOKEN": tokens[work.HELPER]}
        modules = ["agents", "agents", "typescript" if typescript.is_built() else "agents"]
        self.agents = [
            self._service(f"agent-{n}", f"tests.faults.{name}", url, str(ledger_port)) for n, name in enumerate(modules)
        ]

    def add_gateways(self, url, configs, env):
        """They stand where the agents do: it is they that ask the portal, call the ledger, and are killed."""
        self._env |= {"AGENTPAUSE_URL": url, **env}
        for number, config in enumerate(configs):
            (file := self._directory / f"gateway-{number}.json").write_text(json.dumps(config))
            arguments = "agentpause_client.gateway", "--config", str(file)
            self.agents.append(self._service(f"gateway-{number}", *arguments, port=config["port"]))

    def keep_running(self):
        for service in (*self.nodes, *self.workers, *self.agents):
            service.keep_running()

    def kill_agent(self, pid):
        for agent in self._agents_with(pid):
            agent.send(signal.SIGKILL)

    def freeze_agent(self, pid):
        """For so long that its steps are doubted and its runs go to others. It then carries on as if it had them."""
        for agent in self._agents_with(pid):
            agent.send(signal.SIGSTOP)
            agent.thaw_at = time.monotonic() + 4 * work.HEARTBEAT_SECONDS

    def apply(self, config):
        self._operate(self.operator.apply, json.dumps(config))

    def checkpoint(self):
        return self._operate(self.operator.command, "audit", "checkpoint")

    def stop_services(self):
        for service in (*self.agents, *self.workers, *self.nodes):
            service.close()

    def close(self):
        self.stop_services()
        self.operator.close()

    def _operate(self, command, *arguments):
        """Tries again, since the database may be restarting."""

        def attempt():
            with self._operating, suppress(AssertionError):
                return [command(*arguments)]

        return eventually(attempt, 60)[0]

    def _agents_with(self, pid):
        return [agent for agent in self.agents if (process := agent.process) and process.pid == pid]

    def _service(self, name, *arguments, **options):
        return Service(self._directory / f"{name}.log", self._env, *arguments, **options)
