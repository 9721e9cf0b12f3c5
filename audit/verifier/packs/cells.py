"""What agents and people wrote, as text that neither a spreadsheet nor a browser acts on."""

import json
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

_LONGEST = 16_000  # Excel holds 32,767 UTF-16 units in a cell, and a character may take two
_HIDDEN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ud800-\udfff"
    r"\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]"
)
# = + - @, with their look-alikes.
_SIGN = r"""(?=[ "']*+[=+\-@\uff1d\uff0b\uff0d\uff20\ufe61-\ufe6b\u207a-\u207c\u208a-\u208c\ufb29\u2212])"""
_FORMULA, _SEMICOLON = re.compile(rf"(?:^|(?<=;)){_SIGN}"), re.compile(rf";{_SIGN}")
_MASK = "[masked]"


class _Number(str):
    """As it was spelt."""


_decoder = json.JSONDecoder(parse_float=_Number, parse_int=_Number)
_string = json.JSONEncoder(ensure_ascii=False).encode


def data_of(payload: str) -> Any:
    return _decoder.decode(payload)["data"]


class Masks:
    """Writes values without the credentials that the portal found in them."""

    def __init__(self, credentials: Iterable[str] = ()) -> None:
        longest_first = sorted(set(credentials), key=lambda text: (-len(text), text))
        self._any = re.compile("|".join(map(re.escape, longest_first))) if longest_first else None

    def text(self, given: str | None) -> str:
        return self._any.sub(_MASK, given) if self._any and given else given or ""

    def json(self, value: Any) -> str:
        """Spelt so that `csv_line` need change nothing inside it."""
        return "" if value is None else _SEMICOLON.sub(r"\\u003b", self._json(value))

    def _json(self, value: Any) -> str:
        if isinstance(value, _Number):
            return _string(_MASK) if self._any and self._any.fullmatch(value) else value
        if isinstance(value, dict):
            return "{" + ",".join(f"{self._json(name)}:{self._json(part)}" for name, part in value.items()) + "}"
        if isinstance(value, list):
            return f"[{','.join(map(self._json, value))}]"
        return _string(self.text(value) if isinstance(value, str) else value)


def visible(text: str, longest: int = _LONGEST) -> str:
    shown = _HIDDEN.sub(lambda found: json.dumps(found[0])[1:-1].replace("\x7f", r"\u007f"), text[: longest + 1])
    return shown if len(shown) <= longest else f"{shown[:longest]} [CUT from {len(text)} characters]"


def csv_line(texts: Iterable[str]) -> str:
    return '"' + '","'.join([_FORMULA.sub("'", visible(text)).replace('"', '""') for text in texts]) + '"\r\n'


def stamp(time: str) -> str:
    """An entry's time, to the second."""
    return f"{time[:19]}Z" if time else ""


def seconds(start: str, end: str) -> int:
    return max(round((datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()), 0)
