"""The systems on one kind of database. Each starts when a measure first asks for it."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from benchmarks.backstage import Backstage
from benchmarks.cpu import Meter, Processes
from benchmarks.databases import Database
from benchmarks.hosts import Host
from benchmarks.portal import Portal, serving
from benchmarks.sizes import Sizes
from benchmarks.systems.base import System
from benchmarks.systems.client import Client
from tests.support.postgresql import find_programs, throwaway_server

OURS, DBOS, LANGGRAPH = SYSTEMS = "agentpause", "DBOS", "LangGraph"
SQLITE, POSTGRESQL = DATABASES = "SQLite", "PostgreSQL"


@dataclass
class Stage:
    sizes: Sizes
    systems: Sequence[str]
    directory: Path
    stack: ExitStack
    server_url: str = ""
    server_pid: int | None = None
    _hosts: dict[str, Host[System]] = field(default_factory=dict)

    @cached_property
    def new_portal(self) -> tuple[Portal, Host[Backstage]]:
        return self.stack.enter_context(self.serving("portal"))

    @property
    def portal(self) -> Portal:
        return self.new_portal[0]

    @cached_property
    def large_portal(self) -> tuple[Portal, Host[Backstage]]:
        return self.stack.enter_context(self.serving("large", runs=self.sizes.runs[1]))

    def serving(
        self, name: str, runs: int = 0, processes: int | None = None
    ) -> AbstractContextManager[tuple[Portal, Host[Backstage]]]:
        """With `processes` web processes, or as many as `serve` chooses."""
        return serving(self.directory / name, self.server_url, self.sizes.many_agents, runs, processes)

    def client(self, portal: Portal) -> AbstractContextManager[Host[System]]:
        return closing(Host[System](partial(Client, portal)))

    def host(self, system: str, sharing: bool = False) -> Host[System]:
        """With `sharing`, a peer's agents share few connections to the database instead of having one each."""
        if (name := f"{system.lower()}_{sharing:d}") not in self._hosts:
            if system == OURS:
                host = self.client(self.portal)
            else:
                database = Database.create(name, self.directory / name, self.server_url)
                host = closing(Host(partial(_start_peer, system, database, sharing)))
            self._hosts[name] = self.stack.enter_context(host)
        return self._hosts[name]

    def meter(self, system: str, sharing: bool = False) -> Meter:
        return Meter(self.around(self.portal if system == OURS else None, self.host(system, sharing).pid))

    def around(self, portal: Portal | None, client: int | None = None) -> Processes:
        return Processes(client, portal.pid if portal else None, self.server_pid)

    def settle(self, system: str) -> dict[str, float]:
        """Let the worker finish, so that its work is charged to us and does not slow whoever is next."""
        return {"seconds until all was sealed": self.portal.await_sealing()} if system == OURS else {}


@contextmanager
def staged(database: str, systems: Sequence[str], sizes: Sizes) -> Iterator[Stage]:
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="agentpause-benchmark-")))
        stage = Stage(sizes, systems, directory, stack)
        if database == POSTGRESQL:
            if (programs := find_programs()) is None:
                sys.exit("PostgreSQL's server (initdb) is not installed. Install it, or pass --databases sqlite.")
            server = stack.enter_context(throwaway_server(programs, durable=True))
            stage.server_url = server.url
            stage.server_pid = int(Path(server.directory, "data", "postmaster.pid").read_text().split()[0])
        yield stage


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _start_peer(system: str, database: Database, sharing: bool) -> System:
    """Imported here, so that a peer's libraries are in no process but its own."""
    if system == DBOS:
        from benchmarks.systems.workflows import Workflows

        return Workflows(database, sharing)
    from benchmarks.systems.graphs import Graphs

    return Graphs(database, sharing)
