"""The outside world: a file of the effects that really happened. The portal never sees it."""

import json
import threading
from pathlib import Path
from typing import Any


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        path.touch()

    def record(self, tool: str, args: dict[str, Any], idempotency_key: str) -> None:
        """Like a payment provider, it ignores a key that it has seen."""
        with self._lock:
            if all(line["idempotency_key"] != idempotency_key for line in self._lines()):
                with self._path.open("a") as file:
                    print(json.dumps({"tool": tool, "args": args, "idempotency_key": idempotency_key}), file=file)

    def refunded(self, order: str) -> float:
        signs = {"refund": 1, "reverse_refund": -1}
        with self._lock:
            lines = [line for line in self._lines() if line["tool"] in signs and line["args"]["order"] == order]
        return float(sum(signs[line["tool"]] * line["args"]["amount"] for line in lines))

    def _lines(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self._path.read_text().splitlines()]
