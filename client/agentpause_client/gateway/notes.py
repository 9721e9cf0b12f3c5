"""The gateway keeps nothing on disk. What must outlast it is a note among the memos of the caller's run."""

from typing import Any

from agentpause_client.drivers import Driver
from agentpause_client.journal import OWN
from agentpause_client.portal import PAGE_SIZE, Portal
from agentpause_client.values import Json

DELIVERED = f"{OWN}delivered:"  # the caller has this call's answer, so the same call is now a new action
TASK = f"{OWN}task:"  # the call that a task stands for
FATE = f"{OWN}fate:"  # "sent" or "cancelled": whichever is stored first, in any process, excludes the other


class NoteKeepingPortal(Portal):
    """Each call adds a note and reads them all. Memos never change, so only the new ones are fetched."""

    _path = ""
    _memos: list[Json] = []

    async def get_all(self, driver: Driver, path: str, limit: int = PAGE_SIZE, **query: Any) -> list[Json]:
        if query or not path.endswith("/memos"):
            return await super().get_all(driver, path, limit, **query)
        known = self._memos if path == self._path else []
        memos = known + await super().get_all(driver, path, limit, after=known[-1]["seq"] if known else 0)
        self._path, self._memos = path, memos
        return memos
