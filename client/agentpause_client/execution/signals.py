"""Sending the signal that a sleep waits for."""

import uuid
from typing import Any

from agentpause_client import keys
from agentpause_client.drivers import Driver
from agentpause_client.errors import UsageError
from agentpause_client.execution import scope
from agentpause_client.execution.scope import Step
from agentpause_client.execution.state import run_path
from agentpause_client.transport.portal import Portal
from agentpause_client.values import round_trip


async def send(portal: Portal, driver: Driver, run_id: str, name: str, data: Any, key: str | None) -> bool:
    signal = {"name": name, "data": round_trip(data, "The signal's data")}
    body = {**signal, "key": keys.fit(key or _default_key(signal))}
    return bool((await portal.post(driver, f"{run_path(run_id)}/signals", body)).body["used"])


def _default_key(signal: dict[str, Any]) -> str:
    """Each signal ends one sleep, so code that may run again must come to the same key."""
    place = scope.place()
    if place is None:
        return uuid.uuid4().hex
    if isinstance(place, Step):
        return keys.derived(place.idempotency_key, signal)
    raise UsageError("Every replay of this run would send the signal anew. Send it from a tool, or pass key=.")
