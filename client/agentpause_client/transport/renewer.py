"""A background thread that keeps runs alive, and delivers what the portal could not take at the time.

It is a thread for async agents too, so that a busy event loop does not cost a step its lease.
"""

import logging
import threading
import time
from dataclasses import dataclass, field

from agentpause_client.drivers import BLOCKING, Driver, run_blocking
from agentpause_client.errors import Refused, Unavailable
from agentpause_client.transport.portal import Portal, backoff
from agentpause_client.values import Json

logger = logging.getLogger("agentpause_client")
TICK_SECONDS = 0.1


@dataclass(eq=False)
class Pulse:
    """What one execution of a run must keep alive."""

    path: str
    interval: float
    last_write: float = field(default_factory=time.monotonic)
    leases: dict[str, tuple[float, float]] = field(default_factory=dict)  # attempt: its length, when last renewed
    retry_at: float = 0

    def is_due(self, now: float) -> bool:
        """A heartbeat ends a pause's grace, so none is sent while other writes are showing that the run is alive."""
        expiring = any(now >= renewed + seconds / 3 for seconds, renewed in self.leases.copy().values())
        return now >= self.retry_at and (expiring or now >= self.last_write + self.interval)


@dataclass(eq=False)
class _Letter:
    path: str
    body: Json
    due: float
    tries: int = 0


class LeaseRenewer:
    def __init__(self, portal: Portal) -> None:
        self._portal = portal
        self._lock = threading.Lock()
        self._pulses: set[Pulse] = set()
        self._letters: list[_Letter] = []
        self._thread: threading.Thread | None = None

    def watch(self, pulse: Pulse) -> None:
        with self._lock:
            self._pulses.add(pulse)
            self._start()

    def forget(self, pulse: Pulse) -> None:
        with self._lock:
            self._pulses.discard(pulse)

    def hold_lease(self, pulse: Pulse, attempt: str, seconds: float) -> None:
        with self._lock:
            pulse.leases[attempt] = seconds, time.monotonic()

    def drop_lease(self, pulse: Pulse, attempt: str) -> None:
        with self._lock:
            pulse.leases.pop(attempt, None)

    def send_later(self, path: str, body: Json, delay: float = 0) -> None:
        with self._lock:
            self._letters.append(_Letter(path, body, time.monotonic() + delay))
            self._start()

    async def send(self, driver: Driver, path: str, body: Json, *, retry: bool) -> Json | None:
        """The answer, if it arrived now. If not, it is sent again for as long as the process lives."""
        try:
            return (await self._portal.post(driver, path, body, retry=retry)).body
        except Refused:
            raise
        except BaseException as error:
            self.send_later(path, body)
            if isinstance(error, Unavailable):
                return None
            raise

    async def flush(self, driver: Driver) -> None:
        """Send what is waiting now, because the process may be about to end."""
        for letter in self._letters.copy():
            if not await self._deliver(driver, letter, retry=True):
                logger.error("The portal is not answering. %d reports and releases are unsent.", len(self._letters))
                return

    def _start(self) -> None:
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._keep, name="agentpause-renewer", daemon=True)
            self._thread.start()

    def _keep(self) -> None:
        while True:
            time.sleep(TICK_SECONDS)
            with self._lock:
                pulses, letters = list(self._pulses), self._letters.copy()
                if not pulses and not letters:
                    self._thread = None
                    return
            try:
                run_blocking(self._tick(pulses, letters))
            except Exception:
                logger.exception("Keeping runs alive failed, and will be tried again.")

    async def _tick(self, pulses: list[Pulse], letters: list[_Letter]) -> None:
        for pulse in pulses:
            if pulse.is_due(time.monotonic()):
                await self._beat(pulse)
        for letter in letters:
            if letter.due <= time.monotonic() and not await self._deliver(BLOCKING, letter, retry=False):
                return

    async def _beat(self, pulse: Pulse) -> None:
        now, leases = time.monotonic(), pulse.leases.copy()
        try:
            await self._portal.post(BLOCKING, f"{pulse.path}/heartbeat", {"attempts": list(leases)}, retry=False)
        except (Unavailable, Refused) as error:
            logger.warning("A heartbeat failed: %s", error)
            pulse.retry_at = time.monotonic() + backoff(4, pulse.interval / 3)
            return
        pulse.last_write = now
        with self._lock:
            pulse.leases.update({name: (leases[name][0], now) for name in leases if name in pulse.leases})

    async def _deliver(self, driver: Driver, letter: _Letter, *, retry: bool) -> bool:
        try:
            await self._portal.post(driver, letter.path, letter.body, retry=retry)
        except Unavailable:
            letter.tries += 1
            letter.due = time.monotonic() + backoff(letter.tries, 5)
            return False
        except Refused as refusal:
            if refusal.code != "not_granted":
                logger.error("The portal refused %s: %s", letter.path, refusal)
        with self._lock:
            self._letters = [other for other in self._letters if other is not letter]
        return True
