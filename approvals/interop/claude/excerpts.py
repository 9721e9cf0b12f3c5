"""How much of what Claude sends is kept. A tool's output may be a whole file, or not even text."""

import json
from typing import Any

from approvals import masking
from audit.jsontext import MalformedJson, parse

MOST_KEPT = 4000


def excerpt(value: Any) -> Any:
    """The value if it is short and storable, and otherwise the start of its text. Credentials are masked."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    masked = masking.text(value, MOST_KEPT) if isinstance(value, str) else masking.value(value)
    if len(text) <= MOST_KEPT:
        value = masked
    shown = masked if isinstance(masked, str) else json.dumps(masked, ensure_ascii=False)
    start = shown[:MOST_KEPT].encode(errors="replace").decode()
    if len(text) > MOST_KEPT:
        return f"{start}… ({len(text)} characters in all)"
    return start if isinstance(value, str) or start != shown or not _parses(text) else value


def _parses(text: str) -> bool:
    try:
        parse(text)
    except MalformedJson:
        return False
    return True
