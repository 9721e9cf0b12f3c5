"""The outside world. It records every call, and honours the idempotency keys of one tool only."""

import json
import threading
import time
from dataclasses import dataclass

from tests.faults import work
from tests.faults.loopback import Listener, Trap


@dataclass(frozen=True)
class Call:
    tool: str
    args: dict
    attempt: str
    idempotency_key: str
    at: float
    had_effect: bool
    client: str = "Python"

    @property
    def is_undo(self):
        return self.tool.startswith(work.UNDO)

    @property
    def ref(self):
        return (self.args["args"] if self.is_undo else self.args)["ref"]


class Ledger(Listener):
    """`answers(call)` is asked after each effect, while its tool still runs. If it says no, there is no receipt."""

    def __init__(self, kill, freeze, answers):
        super().__init__()
        self.calls = []
        self.effects = 0
        self.turned_away = set()
        self.trap = Trap()
        self._kill, self._freeze, self._answers = kill, freeze, answers
        self._lock = threading.Lock()
        self._by_key, self._by_attempt, self._stopped = {}, {}, set()

    def investigate(self, attempt):
        """The attempt's receipt, or None. As a bank stops a cheque, it makes sure that None stays the truth."""
        with self._lock:
            self._stopped.add(attempt)
            return self._by_attempt.get(attempt)

    def converse(self, line):
        if not (sent := self.receive(line)):
            return
        pid = sent.pop("pid")
        if self.trap.springs("kill before the effect"):
            self._kill(pid)
            return
        call, receipt = self._record(sent)
        if call.had_effect and not self._answers(call):
            return
        if self.trap.springs("kill after the effect"):
            self._kill(pid)
        elif not self.trap.springs("lose the receipt"):
            if self.trap.springs("freeze after the effect"):
                self._freeze(pid)
            self.reply(line, receipt)

    def receive(self, line):
        text = line.makefile().readline()
        return json.loads(text) if text.endswith("\n") else None

    def reply(self, line, receipt):
        line.sendall(f"{json.dumps(receipt)}\n".encode())

    def _record(self, sent):
        with self._lock:
            attempt = sent["attempt"]
            key = sent["idempotency_key"] if sent["tool"] == work.TOOL_THAT_HONOURS_KEYS else None
            is_refused = attempt in self._stopped and attempt not in self._by_attempt
            call = Call(**sent, at=time.monotonic(), had_effect=not is_refused and key not in self._by_key)
            if is_refused:
                self.turned_away.add(call.ref)
                return call, None
            self.effects += call.had_effect
            receipt = self._by_attempt[attempt] = self._by_key.get(key, {"id": self.effects})
            if key:
                self._by_key[key] = receipt
            self.calls.append(call)
            return call, receipt
