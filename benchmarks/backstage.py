"""An operator's process, with the portal's own settings. It imports Django only once it has the portal's home."""

import json
import os
from collections.abc import Mapping
from typing import Any

from benchmarks.databases import Database

AGENT, OWNER = "refund-bot", "support-lead"
SMALL, LARGE = 40, 180  # amounts on either side of the rule
RULE = {"name": "large payment", "tool": "pay", "when": "args.amount > 100", "then": "ask"}
CONFIG = {
    "people": [{"username": OWNER, "roles": ["approver"]}],
    "agents": [{"name": AGENT, "owner": OWNER, "tools": ["*"], "policy": {"default": "allow", "rules": [RULE]}}],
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

    def configure(self) -> tuple[str, str]:
        """Returns the agent's token and its owner's."""
        from django.conf import settings

        file = settings.AGENTPAUSE_HOME / "benchmark.json"
        file.write_text(json.dumps(CONFIG))
        self._command("apply", str(file))
        return self._command("token", "create", "--agent", AGENT), self._command("token", "create", "--person", OWNER)

    def close(self) -> None:
        from django.db import connections

        connections.close_all()

    def _command(self, *arguments: str) -> str:
        from io import StringIO

        from django.core.management import call_command

        call_command(*arguments, stdout=(said := StringIO()))
        return said.getvalue().strip()

    def _value(self, sql: str) -> Any:
        from django.db import connection

        with connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchone()[0]
