"""Stands in for the shop's systems: a file of the effects that really happened, which the portal never sees."""

import json
import os
from pathlib import Path
from typing import Any

PATH = Path(os.environ.get("LEDGER", "ledger.jsonl"))


def record(idempotency_key: str, effect: str, **details: Any) -> dict[str, Any]:
    """As a payment provider does, answer a key that was seen before with its first entry."""
    entries: list[dict[str, Any]] = list(map(json.loads, PATH.read_text().splitlines())) if PATH.exists() else []
    for entry in entries:
        if entry["id"] == idempotency_key:
            return entry
    entry = {"id": idempotency_key, "effect": effect, **details}
    with PATH.open("a") as file:
        print(json.dumps(entry), file=file)
    return entry
