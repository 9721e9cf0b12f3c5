"""`agentpause serve`, with its worker and the product's own settings, in a new home."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.backstage import HELD, Backstage
from benchmarks.databases import Database
from benchmarks.findings import require
from benchmarks.hosts import Host
from benchmarks.rest import Rest
from tests.support.portal import Portal as Server

_SEALING_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Portal:
    port: int
    pid: int
    database: Database
    agent_tokens: list[str]
    owner_token: str

    def as_agent(self) -> Rest:
        return Rest.bearing(self.port, self.agent_tokens[0])

    def as_owner(self) -> Rest:
        return Rest.bearing(self.port, self.owner_token)

    def await_sealing(self) -> float:
        """Returns the seconds that it took."""
        started = time.monotonic()
        while self.database.value("SELECT count(*) FROM audit_unsealed"):
            require(time.monotonic() < started + _SEALING_PATIENCE_SECONDS, "The worker does not seal the log.")
            time.sleep(0.2)
        return time.monotonic() - started


class Held(NamedTuple):
    run: str
    seq: int
    approval: str


def hold_for_approval(agent: Rest, key: str) -> Held:
    run_id = agent.post("/runs", key=key, intent=f"Refund order {key}")["id"]
    verdict = agent.post(f"/runs/{run_id}/steps", key="pay", attempt="first", tool="pay", args={"amount": HELD})
    require(verdict["verdict"] == "wait", "The rule did not hold the large payment.")
    return Held(run_id, verdict["seq"], verdict["approval"])


def approve(owner: Rest, approval: str | None) -> None:
    owner.post(f"/approvals/{approval}/decision", decision="approve", reason="Checked the order")


@contextmanager
def serving(
    directory: Path, server_url: str, agents: int, runs: int, processes: int | None
) -> Iterator[tuple[Portal, Host[Backstage]]]:
    directory.mkdir()
    with closing(Server(directory, processes=processes)) as server:
        database = Database.create(directory.name, server.home / "agentpause.sqlite3", server_url)
        server.env = {name: value for name, value in server.env.items() if not name.startswith("AGENTPAUSE_")} | {
            "DJANGO_SETTINGS_MODULE": "agentpause.settings",
            "AGENTPAUSE_HOME": str(server.home),
            "AGENTPAUSE_DATABASE_URL": database.url,
            "AGENTPAUSE_RATE_LIMIT": "0",  # these agents never stop to think
        }
        with closing(Host(partial(Backstage, server.env, database))) as backstage:
            if runs:
                backstage.call(Backstage.fill, runs)
            tokens = backstage.call(Backstage.configure, agents)
            pid = server.start().process.pid
            portal = Portal(server.port, pid, database, *tokens)
            portal.await_sealing()  # which shows that the worker has started
            yield portal, backstage
