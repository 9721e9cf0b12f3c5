"""CSV that a spreadsheet shows and never runs, whether it splits lines at commas, semicolons or tabs."""

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Any

from approvals import masking
from audit import jsontext

BYTE_ORDER_MARK = "\ufeff".encode()  # without it, Excel reads the file in the machine's own code page
_LONGEST = 32_000  # Excel holds 32,767 UTF-16 units in a cell
# = + - @, with their full-width, small, raised, lowered and Hebrew forms, and the minus sign.
_SIGNS = r"=+\-@\uff1d\uff0b\uff0d\uff20\ufe66\ufe62\ufe63\ufe6b\u207c\u207a\u207b\u208c\u208a\u208b\ufb29\u2212"
_FORMULA = rf"""(?=[ "']*+[{_SIGNS}])"""
_CELL_STARTS = re.compile(rf"(?:^|(?<=;)){_FORMULA}")
_SEMICOLONS = re.compile(rf";{_FORMULA}")
_UNUSUAL = re.compile(r"[^ -~]")


def as_json(value: Any) -> str:
    """Spelt so that `line` need change nothing inside it, which leaves it valid and exact."""
    return _SEMICOLONS.sub(r"\\u003b", jsontext.dumps(value))


def line(texts: Iterable[str]) -> bytes:
    written = io.StringIO()
    csv.writer(written, quoting=csv.QUOTE_ALL).writerow(map(_cell, texts))
    return written.getvalue().encode()


def _cell(text: str) -> str:
    # A tab or a line break would start a new cell for a reader that has lost track of the quotes.
    safe = _CELL_STARTS.sub("'", _UNUSUAL.sub(_escaped, masking.text(text, _LONGEST)[: _LONGEST + 1]))
    units = safe.encode("utf-16-le")
    if len(units) <= 2 * _LONGEST:
        return safe
    kept = units[: 2 * _LONGEST].decode("utf-16-le", errors="ignore")
    return f"{kept} [CUT from {len(text)} characters. The run's receipt has them all.]"


def _escaped(found: re.Match[str]) -> str:
    return found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1].replace("\x7f", r"\u007f")
