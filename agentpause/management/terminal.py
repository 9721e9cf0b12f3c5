"""Text for a terminal, with nothing in it that a terminal would obey or hide."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone

from approvals import masking
from approvals.text.html import escape_hidden, has_hidden
from audit import jsontext


def printable(text: str) -> str:
    """On one line."""
    text = masking.text(text)
    unseen = (character for character in set(text) if not character.isprintable() or has_hidden(character))
    return text.translate({ord(character): character.encode("unicode_escape").decode() for character in unseen})


def clipped(text: str, most: int) -> str:
    text = masking.text(text, most)
    return text if len(text) <= most else f"{text[:most]}..."


def when(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"


def table(rows: Sequence[Sequence[str]]) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def facts(labelled: Iterable[tuple[str, str | None]]) -> str:
    """A line for each that has a value."""
    return table([(label, value) for label, value in labelled if value])


def indented(value: Any) -> str:
    """All of a JSON value, for a person to read."""
    return escape_hidden(jsontext.dumps(masking.value(value), indent=2))


def as_json(value: Any) -> str:
    """One line, for a program."""
    return ascii_json(masking.document(jsontext.dumps(value)))


def ascii_json(text: str) -> str:
    """The same JSON, spelt so that no locale and no terminal can alter it."""
    return text.translate({ord(character): json.dumps(character)[1:-1] for character in set(text) if character > "~"})
