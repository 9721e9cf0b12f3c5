import re

_UNITS = {
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
}
_DURATION = re.compile(r"([0-9]{1,12})\s*([a-z]*)")
MAX_SECONDS = 3650 * 86400


def seconds(text: str) -> int:
    """Raises ValueError, saying what a duration looks like."""
    parts = _DURATION.fullmatch(text.strip().lower())
    if parts is None or parts[2] not in _UNITS:
        raise ValueError(f'"{text}" is not a duration. Write one such as 90s, 15m, 12h or 7d.')
    total = int(parts[1]) * _UNITS[parts[2]]
    if not 1 <= total <= MAX_SECONDS:
        raise ValueError(f'"{text}" is out of range. A duration is between 1s and 3650d.')
    return total


def seconds_with_unit(text: str) -> int:
    """For a form, where 24 is as likely to mean hours as seconds."""
    if (number := text.strip()).isdecimal():
        raise ValueError(f"Add the unit, as in {number}m for minutes, {number}h for hours or {number}d for days.")
    return seconds(text)


def text(total: int) -> str:
    """In the largest unit that it is a whole number of."""
    unit = next(unit for unit in "dhms" if total % _UNITS[unit] == 0)
    return f"{total // _UNITS[unit]}{unit}"
