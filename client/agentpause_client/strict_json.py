"""Reading a request's JSON so that no other reader could understand it differently."""

import json
from collections import Counter
from decimal import Decimal
from email.message import EmailMessage
from typing import Any, NoReturn

from agentpause_client.errors import NotJson
from agentpause_client.values import Json, round_trip


def parse(body: bytes) -> Any:
    """Raises ValueError, with a phrase that says why."""
    try:
        text = body.decode("utf-8-sig")
        return round_trip(json.loads(text, object_pairs_hook=unique, parse_float=exact, parse_constant=_never), "it")
    except (RecursionError, NotJson):
        raise ValueError("it is nested too deeply, or has half a character") from None


def is_labelled(content_type: str, media_type: str) -> bool:
    """Whether a Content-Type header gives this type, in UTF-8."""
    label = EmailMessage()
    label["Content-Type"] = content_type
    return (label.get_content_type(), label.get_content_charset("utf-8")) == (media_type, "utf-8")


def unique(members: list[tuple[str, Any]]) -> Json:
    """Some servers take the first of two names, some the last, and some ignore case."""
    counts = Counter(name.casefold() for name, _ in members)
    if len(counts) < len(members):
        raise ValueError(f"{counts.most_common(1)[0][0][:100]!r} is given twice")
    return dict(members)


def exact(literal: str) -> float:
    number = float(literal)
    if len(literal) > 100 or len(literal.lower().partition("e")[2]) > 5 or Decimal(repr(number)) != Decimal(literal):
        raise ValueError(f"the number {literal[:100]} has more digits than every reader keeps")
    return number


def _never(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")
