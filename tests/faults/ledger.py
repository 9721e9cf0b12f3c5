"""The outside world. It records every call, and honours an idempotency key if the call has one."""

import json
import threading
import time
from dataclasses import dataclass

from tests.faults.loopback import Listener, Trap


@dataclass(frozen=True)
class Call:
    tool: str
    args: dict
    attempt: str
    idempotency_key: str | None
    at: float
    had_effect: bool

    @property
    def ref(self):
        return self.args["ref"]


class Ledger(Listener):
    def __init__(self, kill, freeze):
        super().__init__()
        self.calls = []
        self.effects = 0
        self.turned_away = 0
        self.trap = Trap()
        self._kill, self._freeze = kill, freeze
        self._lock = threading.Lock()
        self._by_key, self._by_attempt, self._stopped = {}, {}, set()

    def investigate(self, attempt):
        """The attempt's receipt, or None. As a bank stops a cheque, it makes sure that None stays the truth."""
        with self._lock:
            self._stopped.add(attempt)
            return self._by_attempt.get(attempt)

    def converse(self, line):
        if not (text := line.makefile().readline()).endswith("\n"):
            return
        call = json.loads(text)
        pid = call.pop("pid")
        if self.trap.springs("kill before the effect"):
            self._kill(pid)
            return
        receipt = self._record(call)
        if self.trap.springs("kill after the effect"):
            self._kill(pid)
        elif not self.trap.springs("lose the receipt"):
            if self.trap.springs("freeze after the effect"):
                self._freeze(pid)
            line.sendall(f"{json.dumps(receipt)}\n".encode())

    def _record(self, call):
        with self._lock:
            if call["attempt"] in self._stopped and call["attempt"] not in self._by_attempt:
                self.turned_away += 1
                return None
            key = call["idempotency_key"]
            is_new = key not in self._by_key
            self.effects += is_new
            receipt = self._by_attempt[call["attempt"]] = self._by_key.get(key, {"id": self.effects})
            if key:
                self._by_key[key] = receipt
            self.calls.append(Call(**call, at=time.monotonic(), had_effect=is_new))
            return receipt
