"""One pass of one process through a run, from the top."""

import math
import threading
import time
from collections import Counter
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from agentpause_client import drivers
from agentpause_client.drivers import Driver
from agentpause_client.errors import ReplayDiverged, Unavailable, UsageError
from agentpause_client.execution.journal import Journal
from agentpause_client.execution.runtime import Runtime
from agentpause_client.holds import Hold
from agentpause_client.transport.portal import Reply
from agentpause_client.transport.renewer import Pulse
from agentpause_client.values import Json

Wait = bool | float
Call = tuple[str, str]  # its kind, such as "step" or "memo", and its key
FINISHED = ("completed", "failed")  # the endings that leave a result
ENDINGS = (*FINISHED, "aborted")


def check_wait(wait: object) -> None:
    if not (wait is None or isinstance(wait, int | float)):
        raise UsageError(f"wait= takes True, False or a number of seconds, and not {wait!r}.")


def run_path(run_id: str) -> str:
    return f"/runs/{quote(run_id, safe='')}"


def _heartbeat_seconds(record: Json) -> int:
    """A sleep may promise heartbeats more often than its run does."""
    promised = record["dormancy"] and record["dormancy"]["heartbeat_seconds"]
    return int(min(record["heartbeat_seconds"], promised or math.inf))


@dataclass(eq=False)
class Shift:
    """What a run shares with the children that it executes in this process."""

    draining: threading.Event = field(default_factory=threading.Event)
    release_delay: float = 0  # applies only if nothing progresses
    progressed: bool = False
    held: set[str] = field(default_factory=set)  # the runs that have met a hold
    saved_mark: str | None = None  # from the hold that is resumed, which may know of a time that the process does not
    executions: set["Execution"] = field(default_factory=set)


@dataclass(frozen=True)
class Setting:
    """How a run is to be executed."""

    runtime: Runtime
    wait: Wait = False
    parent: "Execution | None" = None
    shift: Shift = field(default_factory=Shift)


class Execution:
    def __init__(self, setting: Setting, record: Json, *, is_task: bool) -> None:
        self.runtime, self.wait, self.parent, self.shift = setting.runtime, setting.wait, setting.parent, setting.shift
        self.is_task = is_task
        self.record = record  # the run as the user's code sees it
        self.id: str = record["id"]
        self.seq: int = record["seq"]
        self.path = run_path(self.id)
        self.pulse = Pulse(self.path, _heartbeat_seconds(record))
        self.journal = Journal()
        self.strand = drivers.strand()
        self.unread: set[str] = set()  # what a person has just edited and the user's code has not looked at
        self.result: Any = None
        self.closed = False
        self.under_way: Counter[str] = Counter()  # calls by the user's code, by kind
        self.coroutines: dict[Coroutine[Any, Any, Any], str] = {}  # that its calls returned, and of what
        self.checkpointed_seq = 0
        self.released_at: int | None = None  # the seq of a verdict with which the portal released the run
        self.holds: dict[Call, tuple[Hold, int]] = {}  # each with the run's seq before the call that it stopped
        self.cut_short: set[str] = set()  # the steps whose tools were cancelled, as by a timeout
        self.failures: dict[str, list[Json]] = {}  # by step, each call that failed or was denied
        self.divergence: ReplayDiverged | None = None
        self._calls: set[Call] = set()
        self._lock = threading.RLock()

    @property
    def ended(self) -> bool:
        return self.record["status"] in ENDINGS

    @property
    def finished(self) -> bool:
        return self.record["status"] in FINISHED

    @property
    def active(self) -> bool:
        with self._lock:
            return self.under_way.total() > 0

    @property
    def stops_at_a_hold(self) -> bool:
        """Whether the call under way is all that this process is doing with the run, and would not wait."""
        with self._lock:
            is_alone = self.under_way.total() == 1 and not self.holds and drivers.strand() == self.strand
        return is_alone and self in self.shift.executions and not (self.wait or self.shift.release_delay)

    def lineage(self) -> Iterator["Execution"]:
        yield self
        if self.parent:
            yield from self.parent.lineage()

    async def post(self, driver: Driver, route: str, body: Json) -> Reply:
        reply = await self.runtime.portal.post(driver, f"{self.path}/{route}", body)
        self.pulse.last_write = time.monotonic()
        self._saw(reply.body["seq"])
        return reply

    async def read(self, driver: Driver, **query: Any) -> Json:
        record = await self.runtime.portal.get(driver, self.path, **query)
        self._saw(record["seq"])
        self.pulse.interval = _heartbeat_seconds(record)
        return record

    def note_call(self, kind: str, key: str, *, again: bool = False) -> None:
        """Refuse a call by the user's code that has come up before, or that follows a divergence."""
        with self._lock:
            if self.divergence:
                raise self.divergence
            if (kind, key) in self._calls and not again:
                how = ", as in tool.options(key=...)(...)" if kind == "step" else ""
                raise UsageError(
                    f"The {kind} {key!r} came up twice in one execution, and the second would be skipped in silence. "
                    f"Give each a key of its own{how}, or reuse the first result."
                )
            self._calls.add((kind, key))
            if self.holds.pop((kind, key), None):
                self.cut_short.discard(key)

    @contextmanager
    def calling(self, kind: str, key: str, *, again: bool = False) -> Iterator[None]:
        """`note_call` for one that may wait, so that the run neither ends under it nor forgets its hold."""
        seq = self.seq
        with self._lock:
            self.note_call(kind, key, again=again)
            self.under_way[kind] += 1
        try:
            yield
        except ReplayDiverged as divergence:
            self.divergence = divergence
            raise
        except BaseException as stop:
            if isinstance(stop, Hold):
                self.holds[kind, key] = stop, seq
                self.shift.held.add(self.id)
            if isinstance(stop, Unavailable) or not isinstance(stop, Exception):
                self.forget_call(kind, key)
            raise
        finally:
            with self._lock:
                self.under_way[kind] -= 1

    def forget_call(self, kind: str, key: str) -> None:
        """The call left nothing in the journal, so it may be made again."""
        self._calls.discard((kind, key))

    def _saw(self, seq: int) -> None:
        with self._lock:
            self.seq = max(self.seq, seq)
