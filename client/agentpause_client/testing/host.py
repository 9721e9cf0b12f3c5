"""The throwaway portal's own process. `agentpause shell` runs this text; the client never imports it.

It serves, and meanwhile runs the operator's commands for each line of its input, which saves every test the seconds
that a command takes to start. It stops when that input closes, so it cannot outlive the tests.
"""

import importlib
import io
import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

call_command = importlib.import_module("django.core.management").call_command
yaml = importlib.import_module("yaml")
# The rest name other agents or real destinations.
AGENT_KEYS = ("tools", "policy", "limits", "dormancy", "escalation")
PERSON_KEYS = ("username", "roles", "groups", "active")


def command(*arguments: str) -> str:
    output = io.StringIO()
    call_command(*arguments, stdout=output, stderr=io.StringIO())
    return output.getvalue().strip()


def apply(config: dict[str, Any], *flags: str) -> None:
    file = Path("sandbox.json")
    file.write_text(json.dumps(config))
    command("apply", str(file), *flags)


def lowered(entry: dict[str, Any]) -> dict[str, Any]:
    """A config file's keys may be in any letter case. One that was missed here would leave a policy out."""
    return {key.lower(): value for key, value in entry.items()}


def create(name: str, owner: str, settings: dict[str, Any], config: str | None, like: str | None) -> str:
    """A new agent with a new owner. Returns its token."""
    people, agent = [], {"tools": ["*"]}
    if config:
        command("apply", config, "--dry-run")
        given = lowered(yaml.safe_load(Path(config).read_bytes()))
        agents = {agent["name"]: agent for agent in map(lowered, given.get("agents") or ())}
        chosen = agents.get(like or (next(iter(agents)) if len(agents) == 1 else None))
        if chosen is None:
            raise ValueError(f"Say which agent of {config} to test, with agent=. It has: {', '.join(agents)}.")
        for person in map(lowered, given.get("people") or ()):
            people.append({key: person[key] for key in PERSON_KEYS if key in person})
        agent = {key: chosen[key] for key in AGENT_KEYS if key in chosen}
        agent["backups"] = [chosen["owner"], *(chosen.get("backups") or ())]
    people.append({"username": owner, "roles": ["approver"]})
    apply({"people": people, "agents": [{**agent, **settings, "name": name, "owner": owner}]})
    return command("token", "create", "--agent", name)


def token(person: str) -> str:
    return command("token", "create", "--person", person)


def operate() -> None:
    try:
        for line in sys.stdin:
            name, *arguments = json.loads(line)
            try:
                reply = {"value": globals()[name](*arguments)}
            except Exception as error:
                reply = {"error": str(error)}
            print(f"reply {json.dumps(reply)}", flush=True)
    finally:
        os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    threading.Thread(target=operate, daemon=True).start()
    # With no worker, nothing is ever sent to anyone.
    call_command("serve", "--port", "0", "--no-worker")
