"""A real portal for tests: `agentpause serve` in its own process, home and database."""

import atexit
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Barrier
from urllib.parse import urlsplit

import httpx2
import psycopg

from tests.support.api import fresh

ROOT = Path(__file__).parents[2]
POSTGRESQL_URL = os.environ.get("AGENTPAUSE_TEST_DATABASE_URL")


def eventually(check, seconds=30):
    """Poll until `check` returns something true, and return that. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.05)
    return found


def together(*calls):
    barrier = Barrier(len(calls))

    def start(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(start, calls))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def new_database_url():
    """An empty database of the kind under test. SQLite needs none: it lives in the home."""
    if not POSTGRESQL_URL:
        return ""
    name = f"portal_{fresh()}"
    with psycopg.connect(POSTGRESQL_URL, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return urlsplit(POSTGRESQL_URL)._replace(path=f"/{name}").geturl()


@cache
def _template():
    """A portal that is only migrated, which takes longer than all the rest of a start. It has no keys to share."""
    directory = tempfile.mkdtemp(prefix="agentpause-template-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    portal = Portal(Path(directory))
    portal.run("migrate", check=True)
    portal.close()
    return portal


def _database_name(url):
    return urlsplit(url).path[1:]


class Portal:
    def __init__(self, directory, *flags, processes=1):
        """With `processes=None`, it runs as many web processes as it does for an operator."""
        self.home = directory / "home"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            **os.environ,
            "AGENTPAUSE_HOME": str(self.home),
            "AGENTPAUSE_DATABASE_URL": new_database_url(),
            "AGENTPAUSE_TEST_PORTAL": "1",
            "DJANGO_SETTINGS_MODULE": "tests.support.settings",
            "PYTHONPATH": str(ROOT),
        }
        self.process = None
        self.copies_template = True
        self._own_database = self.env["AGENTPAUSE_DATABASE_URL"]
        self._flags = (*flags, "--processes", str(processes)) if processes else flags
        self._log = directory / "portal.log"
        self._http = httpx2.Client(base_url=self.url, timeout=90, trust_env=False)
        self._operator = None

    @property
    def log(self):
        return self._log.read_text()

    def start(self):
        is_new = not self.home.exists() and self.env["AGENTPAUSE_DATABASE_URL"] == self._own_database
        if is_new and self.copies_template:
            self._copy(_template())
        with self._log.open("a") as log:
            arguments = [sys.executable, "-m", "agentpause", "serve", "--port", str(self.port), *self._flags]
            self.process = subprocess.Popen(arguments, env=self.env, stdout=log, stderr=log)
        try:
            eventually(self._is_ready, 90)
        except BaseException:
            self.process.terminate()  # a fixture that fails before it yields is not torn down
            raise
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def close(self):
        if self.process and self.process.poll() is None:
            self.stop()
        self.end_operator()
        self._http.close()

    def end_operator(self):
        """The process behind `command` and `apply`, which keeps the database open."""
        if self._operator:
            self._operator.communicate()
            self._operator = None

    def run(self, *arguments, **options):
        """The `agentpause` command in a process of its own."""
        command = [sys.executable, "-m", "agentpause", *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, **options)

    def send(self, method, path, **options):
        # httpx replaces a path's own query with `params`, even with empty ones.
        return self._http.request(method, path, **{**options, "params": options.get("params") or None})

    def command(self, *arguments):
        return self._operate("command", *arguments)

    def apply(self, config):
        return self._operate("apply", config)

    def set_password(self, username, password):
        return self._operate("set_password", username, password)

    def _copy(self, template):
        if not POSTGRESQL_URL:
            self.home.mkdir(mode=0o700, parents=True)
            shutil.copy(template.home / "agentpause.sqlite3", self.home)
            return
        name = _database_name(self._own_database)
        with psycopg.connect(POSTGRESQL_URL, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name}")
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {_database_name(template._own_database)}")

    def _operate(self, *call):
        self._operator = self._operator or subprocess.Popen(
            [sys.executable, "-m", "tests.support.operator"],
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(json.dumps(call), file=self._operator.stdin, flush=True)
        reply = json.loads(self._operator.stdout.readline())
        assert "error" not in reply, reply["error"]
        return reply["value"]

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        try:
            return self._http.get("/healthz").status_code == 200
        except httpx2.TransportError:
            return False
