"""Nobody finishes a framework's conversation, and a run cannot end before the conversations under it."""

from contextlib import suppress

from agentpause_client.drivers import Driver
from agentpause_client.errors import Refused
from agentpause_client.execution.state import run_path
from agentpause_client.transport.portal import Portal
from agentpause_client.values import Json


async def finish_conversations(portal: Portal, driver: Driver, parent: str) -> bool:
    """Whether any ended. Those of another agent are refused, and stay until they are idle."""
    ended = False
    for child in await portal.get_all(driver, "/runs", limit=500, parent=parent, status="running"):
        if child["idle_seconds"] and await _is_at_rest(portal, driver, child):
            await finish_conversations(portal, driver, child["id"])
            with suppress(Refused):
                await portal.post(driver, f"{run_path(child['id'])}/finish", {"outcome": "completed"})
                ended = True
    return ended


async def _is_at_rest(portal: Portal, driver: Driver, record: Json) -> bool:
    """Whether no call has yet to be resumed for a person's word, or to be settled."""
    if record["undelivered"] or record["edits"]:
        return False
    return all(step["state"] != "unknown" for step in await portal.get_all(driver, f"{run_path(record['id'])}/steps"))
