"""Many agents that wait, as bare long-polls on one event loop. Each has a run and a connection of its own."""

import asyncio
import json
import re
import threading
from collections import Counter
from itertools import cycle

from benchmarks.portal import Portal


class Crowd:
    def __init__(self, portal: Portal, seqs: dict[str, int], poll_seconds: float) -> None:
        self._portal, self._seqs, self._poll_seconds = portal, seqs, poll_seconds
        # The first token is left to the agent whose requests are timed.
        self._tokens = dict(zip(seqs, cycle(portal.agent_tokens[1:])))
        self._tally: Counter[str] = Counter()
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._gather()))
        self._thread.start()

    def tally(self) -> Counter[str]:
        return self._tally.copy()

    def close(self) -> None:
        self._leaving.set()
        self._thread.join()

    async def _gather(self) -> None:
        """They arrive evenly over the length of one poll, so that they come back evenly too."""
        apart = self._poll_seconds / len(self._seqs)
        waiters = [asyncio.create_task(self._wait(run_id, n * apart)) for n, run_id in enumerate(self._seqs)]
        await asyncio.to_thread(self._leaving.wait)
        for waiter in waiters:
            waiter.cancel()

    async def _wait(self, run_id: str, delay: float) -> None:
        await asyncio.sleep(delay)
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", self._portal.port)
            self._tally["arrived"] += 1
            try:
                while await self._poll(run_id, reader, writer) == self._seqs[run_id]:
                    self._tally["polls"] += 1
                self._tally["woken"] += 1
            finally:
                writer.close()
        except (OSError, EOFError, ValueError):
            self._tally["failed"] += 1

    async def _poll(self, run_id: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> int:
        writer.write(
            f"GET /api/v1/runs/{run_id}?after={self._seqs[run_id]}&wait={self._poll_seconds} HTTP/1.1\r\n"
            f"Host: 127.0.0.1\r\nAuthorization: Bearer {self._tokens[run_id]}\r\n\r\n".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        if not (answer := re.match(rb"(?is)HTTP/1.1 200 .*content-length: (\d+)", head)):
            raise ValueError(head)
        return int(json.loads(await reader.readexactly(int(answer[1])))["seq"])
