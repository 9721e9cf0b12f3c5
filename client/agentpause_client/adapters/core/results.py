"""Results that a framework takes and JSON does not. Each is stored under a tag, so that a replay gives it back."""

import math
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from agentpause_client.values import MAX_NESTING

_READERS: dict[str, Callable[[str], Any]] = {
    "agentpause:bytes": b64decode,
    "agentpause:text": lambda stored: b64decode(stored).decode(errors="surrogatepass"),
    "agentpause:float": float,
    "agentpause:decimal": Decimal,
    "agentpause:datetime": datetime.fromisoformat,
    "agentpause:date": date.fromisoformat,
}


def packed(value: Any, levels: int = MAX_NESTING) -> Any:
    match value:
        case dict() if levels:
            return {name: packed(member, levels - 1) for name, member in value.items()}
        case list() | tuple() if levels:
            return [packed(member, levels - 1) for member in value]
        case bytes():
            return {"agentpause:bytes": b64encode(value).decode()}
        case str() if not value.isascii() and value.encode(errors="ignore").decode() != value:
            return {"agentpause:text": b64encode(value.encode(errors="surrogatepass")).decode()}
        case float() if not math.isfinite(value):
            return {"agentpause:float": repr(value)}
        case Decimal():
            return {"agentpause:decimal": str(value)}
        case date():
            return {"agentpause:datetime" if isinstance(value, datetime) else "agentpause:date": value.isoformat()}
    return value


def unpacked(stored: Any) -> Any:
    if isinstance(stored, list):
        return [*map(unpacked, stored)]
    if not isinstance(stored, dict):
        return stored
    if len(stored) == 1 and (tag := next(iter(stored))) in _READERS:
        try:
            return _READERS[tag](stored[tag])
        except (ValueError, TypeError, ArithmeticError):  # a tool's own result, which only looks like one
            return stored
    return {name: unpacked(member) for name, member in stored.items()}
