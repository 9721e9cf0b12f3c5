"""Numbers as people type them. Each raises ValueError, or returns the number."""

import re
from decimal import Decimal


def quorum(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,2}", text):
        raise ValueError(f'"{text}" is not a number of people.')
    return int(text)


def sleeps(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise ValueError(f'"{text}" is not a number of sleeps.')
    return int(text)


def threshold(text: str) -> Decimal:
    # "1,000" is a thousand to some and one to others.
    if not re.fullmatch(r"[0-9]{1,30}(\.[0-9]{1,30})?", text):
        raise ValueError(f'"{text}" is not an amount. Write it like 1000 or 99.50, with no sign, unit or separator.')
    return Decimal(text)
