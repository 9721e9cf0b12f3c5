"""An operator's process, with the portal's own settings. It imports Django only once it has the portal's home."""

import json
import os
from collections.abc import Mapping
from typing import Any

from benchmarks.databases import Database
from benchmarks.findings import require
from benchmarks.sizes import Sizes

AGENT, CODER, OWNER = "refund-bot", "coding-agent", "support-lead"
ALLOWED, HELD = 40, 180  # amounts on either side of the rule
RULE = {"name": "large payment", "tool": "pay", "when": "args.amount > 100", "then": "ask"}
_QUOTAS = {"pending_approvals": Sizes.waiters}
CONFIG = {
    "people": [{"username": OWNER, "roles": ["approver"]}],
    "agents": [
        {
            "name": AGENT,
            "owner": OWNER,
            "tools": ["*"],
            "policy": {"default": "allow", "rules": [RULE]},
            "quotas": _QUOTAS,
        },
        {"name": CODER, "owner": OWNER, "tools": ["*"], "policy": {"use": "coding"}},
    ],
}


class Backstage:
    def __init__(self, env: Mapping[str, str], database: Database) -> None:
        import django

        os.environ.clear()
        os.environ.update(env)
        django.setup()
        from agentpause.database import migrate_if_needed

        migrate_if_needed()
        database.require_durable("agentpause", self._value)

    def configure(self, agents: int) -> tuple[list[str], str]:
        """Returns that many tokens for the agent, and one for its owner."""
        from tests.support.operator import apply, command

        apply(json.dumps(CONFIG))
        tokens = [command("token", "create", "--agent", AGENT).strip() for _ in range(agents)]
        return tokens, command("token", "create", "--person", OWNER).strip()

    def token(self, agent: str, scope: str = "full") -> str:
        from tests.support.operator import command

        return str(command("token", "create", "--agent", agent, "--scope", scope).strip())

    def fill(self, runs: int) -> None:
        from benchmarks import copies

        copies.load(runs)

    def sign_in(self) -> str:
        """Returns the owner's cookie."""
        from django.contrib.auth import get_user_model
        from django.test import Client

        self._browser = Client(headers={"host": "localhost"})
        self._browser.force_login(get_user_model().objects.get(username=OWNER))
        return "; ".join(f"{name}={cookie.value}" for name, cookie in self._browser.cookies.items())

    def path(self, name: str, *arguments: str) -> str:
        from django.urls import reverse

        return reverse(name, args=arguments)

    def count_queries(self, path: str) -> int:
        """The page is rendered here, where its queries can be seen."""
        from django.db import connection
        from django.test.utils import CaptureQueriesContext

        self._browser.get(path)  # to fill any caches, as they are in the web process
        with CaptureQueriesContext(connection) as queries:
            require(self._browser.get(path).status_code == 200, f"The owner cannot see {path}.")
        return len(queries)

    def close(self) -> None:
        from django.db import connections

        connections.close_all()

    def _value(self, sql: str) -> Any:
        from django.db import connection

        with connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchone()[0]
