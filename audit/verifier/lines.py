"""A file of JSON Lines, read one line at a time."""

import io
from collections.abc import Callable
from typing import Any

from audit.verifier.faults import Fault, quoted
from audit.verifier.reading import json_object, utf8

_LONGEST = 2**27  # an entry with the largest request, escaped twice, is shorter


class Lines:
    def __init__(self, file: io.TextIOWrapper, on_line: Callable[[int], None]) -> None:
        self.number = 0
        self._file = file
        self._on_line = on_line

    def read(self) -> dict[str, Any] | None:
        """The next line's members, or None at the end."""
        self.number += 1
        self._on_line(self.number - 1)
        if not (line := self._file.readline(_LONGEST)):
            return None
        try:
            if len(line) == _LONGEST:
                raise ValueError("is too long")
            utf8(line)
            return json_object(line.rstrip("\n"))
        except ValueError as error:
            raise self.fault(f"{error}.") from None

    def entry(self, line: dict[str, Any], *more: str) -> tuple[int, str, str | None]:
        """The line's index, entry and payload. No signature covers any other member, so none is allowed."""
        match line:
            case {"index": int(index), "entry": str(entry), "payload": str() | None as payload}:
                if not isinstance(index, bool) and line.keys() == {"index", "entry", "payload", *more}:
                    return index, entry, payload
        names = ", ".join(["index", "entry", "payload", *more])
        raise self.fault(f"is not an entry with a valid {names} and no more. It has {quoted(list(line))}.")

    def expect_end(self, after: str) -> None:
        """Editors add empty lines at the end, and those say nothing."""
        while line := self._file.readline(_LONGEST):
            self.number += 1
            if line.strip():
                raise self.fault(f"follows {after}, which must be last.")

    def fault(self, why: str) -> Fault:
        return Fault(f"Line {self.number} {why}")
