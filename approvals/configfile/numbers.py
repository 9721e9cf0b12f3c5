"""Numbers as people type them, and as programs write them in JSON. Each raises ValueError, or returns the number."""

import re
from decimal import Decimal


def quorum(text: str) -> int:
    return _whole(text, 1, 999, "people")


def sleeps(text: str) -> int:
    return _whole(text, 0, 999_999_999, "sleeps")


def quota(text: str) -> int:
    return _whole(text, 1, 999_999_999, "runs, approvals or megabytes")


def threshold(text: str) -> Decimal:
    if (number := _number(text)) is None:
        raise ValueError(f'"{text}" is not an amount. Write it like 1000 or 99.50, with no sign, unit or separator.')
    return number


def _whole(text: str, least: int, most: int, of: str) -> int:
    number = _number(text)
    if number is None or number != int(number) or not least <= number <= most or re.search(r"\.000$", text):
        raise ValueError(f'"{text}" is not a number of {of}.')
    return int(number)


def _number(text: str) -> Decimal | None:
    # "1,000" is a thousand to some and one to others.
    if not re.fullmatch(r"[0-9]{1,30}(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?", text):
        return None
    written_out = f"{Decimal(text):f}"
    return Decimal(written_out) if re.fullmatch(r"[0-9]{1,30}(\.[0-9]{1,30})?", written_out) else None
