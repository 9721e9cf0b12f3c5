"""The outside world: a file of the effects that really happened. The portal never sees it."""

import fcntl
import json
from pathlib import Path
from typing import Any

_MOVES_MONEY = ("refund", "charge", "write_off", "debit", "credit")


class Declined(Exception):
    """It certainly had no effect."""


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch()

    def record(self, tool: str, args: dict[str, Any], idempotency_key: str | None) -> None:
        """Like a payment provider, it checks the amount, and ignores a key that it has seen."""
        amount: Any = args.get("amount")
        if tool in _MOVES_MONEY and not (type(amount) in (int, float) and 0 <= amount < 10**9):
            raise Declined("The amount must be a number of dollars, from 0 to under a billion.")
        with self._path.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if idempotency_key is None or idempotency_key not in self._path.read_text():
                print(json.dumps({"tool": tool, "args": args, "idempotency_key": idempotency_key}), file=file)

    def find(self, tool: str, **having: str) -> list[dict[str, Any]]:
        """The arguments of each such effect."""
        with self._path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            lines = [json.loads(line) for line in file]
        return [line["args"] for line in lines if line["tool"] == tool and having.items() <= line["args"].items()]

    def dollars(self, tool: str, **having: str) -> str:
        """Their sum, less what was reversed."""
        moved, back = (sum(args["amount"] for args in self.find(t, **having)) for t in (tool, f"reverse_{tool}"))
        return f"${moved - back:,.2f}".removesuffix(".00")
