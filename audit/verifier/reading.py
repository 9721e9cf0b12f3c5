"""Files as editors, shells and mail programs leave them, and JSON that has only one reading."""

import codecs
import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from audit.verifier.faults import Fault, quoted


@contextmanager
def binary(path: str) -> Iterator[io.BufferedReader]:
    """`-` is standard input."""
    try:
        with open(sys.stdin.fileno(), "rb", closefd=False) if path == "-" else Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise Fault(f"Cannot read {path}: {error.strerror or error}.") from None


def as_text(file: Any) -> io.TextIOWrapper:
    """UTF-8, or UTF-16 with a byte order mark, with any line ending."""
    # Undecodable bytes are let through, to be refused on the line where they stand.
    if file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return io.TextIOWrapper(file, "utf-16", errors="replace")
    return io.TextIOWrapper(file, "utf-8-sig", errors="surrogateescape")


@contextmanager
def opened(path: str) -> Iterator[io.TextIOWrapper]:
    with binary(path) as file:
        yield as_text(file)


def json_object(text: str) -> dict[str, Any]:
    """Raises ValueError, with words that follow the name of what was read."""
    try:
        value = _decoder.decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"is not JSON (column {error.colno}: {error.msg.removesuffix(' at')})") from None
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("is not a JSON object")
    return value


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise ValueError("is not valid Unicode") from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen = set()
        for name, _ in pairs:
            if name in seen:
                raise ValueError(f"has the member {quoted(name)} twice")
            seen.add(name)
    return members


def _whole(literal: str) -> int | float:
    # Python refuses very long integers. A payload may hold one, and no count is that large.
    return int(literal) if len(literal) < 20 else float(literal)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"holds {constant}, which is not JSON")


_decoder = json.JSONDecoder(object_pairs_hook=_unique, parse_int=_whole, parse_constant=_refuse)


LONGEST = 2**27  # an entry with the largest request, escaped twice, is shorter


class Lines:
    def __init__(self, file: io.TextIOWrapper, on_line: Callable[[int], None]) -> None:
        self.number = 0
        self._file = file
        self._on_line = on_line

    def read(self) -> dict[str, Any] | None:
        """The next line's members, or None at the end."""
        self.number += 1
        self._on_line(self.number - 1)
        return self._members(line) if (line := self._file.readline(LONGEST)) else None

    def entry(self, line: dict[str, Any], *more: str) -> tuple[int, str, str | None]:
        """The line's index, entry and payload. No signature covers any other member, so none is allowed."""
        match line:
            case {"index": int(index), "entry": str(entry), "payload": str() | None as payload}:
                if not isinstance(index, bool) and line.keys() == {"index", "entry", "payload", *more}:
                    return index, entry, payload
        names = ", ".join(["index", "entry", "payload", *more])
        raise self.fault(f"is not an entry with a valid {names} and no more. It has {quoted(list(line))}.")

    def read_more(self, kind: str, after: str) -> dict[str, Any] | None:
        """The next of the lines that may follow the last, which start with the member `kind`."""
        while line := self._file.readline(LONGEST):
            self.number += 1
            if line.startswith(f'{{"{kind}"'):
                return self._members(line)
            if line.strip():  # editors add empty lines at the end, and those say nothing
                raise self.fault(f"follows {after}, which must be last.")
        return None

    def fault(self, why: str) -> Fault:
        return Fault(f"Line {self.number} {why}")

    def _members(self, line: str) -> dict[str, Any]:
        try:
            if len(line) == LONGEST:
                raise ValueError("is too long")
            utf8(line)
            return json_object(line.rstrip("\n"))
        except ValueError as error:
            raise self.fault(f"{error}.") from None
