"""A ZIP file as a stream, so that it is never held whole."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any


class _Pipe(io.RawIOBase):
    """Where a ZipFile writes. It cannot seek, so each file's size follows its data."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self.pieces += [bytes(data)] if data else []
        return len(data)

    def take(self) -> list[bytes]:
        taken, self.pieces = self.pieces, []
        return taken


def zipped(files: Iterable[tuple[str, Iterable[bytes]]], made_at: datetime) -> Iterator[bytes]:
    """After a failure nothing more is given, so that what was sent has no directory, and opens nowhere."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as packed:
        for name, lines in files:
            member = zipfile.ZipInfo(name, made_at.timetuple()[:6])
            member.compress_type = zipfile.ZIP_DEFLATED
            with packed.open(member, "w", force_zip64=True) as file:
                for line in lines:
                    file.write(line)
                    yield from pipe.take()
    yield from pipe.take()
