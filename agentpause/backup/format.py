"""The lines of a backup: a header, each table followed by its rows, and a seal over all that came before."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from types import GenericAlias
from typing import IO, Any, Literal

import msgspec
from msgspec import Struct

from audit.keys import Signer

FORMAT = 1
Kind = Literal["text", "integer", "number", "boolean", "time", "bytes", "json"]
_TYPES: dict[Kind, Any] = {
    "text": str | None,
    "integer": int | None,
    "number": float | None,
    "boolean": bool | None,
    "time": datetime | None,
    "bytes": bytes | None,
    "json": Any,
}
_GZIP = b"\x1f\x8b"
_PIECE = 2**20  # a file that is no backup may have no line ends


class BackupError(Exception):
    """The message says what is wrong."""


class _Version(Struct):
    agentpause_backup: int


class Header(_Version):
    made_at: datetime
    release: str
    migrations: dict[str, list[str]]
    verifier_key: str
    signing_key: str | None


class Table(Struct):
    table: str
    columns: dict[str, Kind]


class Seal(Struct):
    sha256: str
    signature: str


def write(file: IO[bytes], lines: Iterable[Header | Table | tuple[Any, ...]], signer: Signer) -> None:
    digest = hashlib.sha256()
    with gzip.GzipFile(filename="", mode="wb", fileobj=file, compresslevel=6, mtime=0) as packed:
        for line in lines:
            digest.update(text := msgspec.json.encode(line) + b"\n")
            packed.write(text)
        packed.write(msgspec.json.encode(Seal(digest.hexdigest(), signer.backup(digest.hexdigest()))) + b"\n")


def is_backup(file: IO[bytes]) -> bool:
    try:
        with _reading():
            msgspec.json.decode(_unpacked(file).readline(_PIECE), type=_Version)
    except BackupError:
        return False
    return True


def check(file: IO[bytes]) -> tuple[Header, Seal]:
    """Read the whole file, so that nothing is done with one that is not as it was made."""
    with _reading():
        lines = _unpacked(file)
        first = last = lines.readline(_PIECE)
        _check_version(first)
        digest = hashlib.sha256()
        while piece := lines.readline(_PIECE):
            digest.update(last)
            last = piece
        header, seal = msgspec.json.decode(first, type=Header), msgspec.json.decode(last, type=Seal)
        if seal.sha256 != digest.hexdigest():
            raise ValueError
    return header, seal


def read(file: IO[bytes]) -> Iterator[tuple[Table, Iterator[list[Any]]]]:
    """Each table of a checked file, with its rows in batches, which must be taken before the next table."""
    lines = _unpacked(file)
    lines.readline()
    line = lines.readline()

    def batches(table: Table) -> Iterator[list[Any]]:
        nonlocal line
        shape: Any = GenericAlias(tuple, tuple(_TYPES[kind] for kind in table.columns.values()))
        decoder, batch, size = msgspec.json.Decoder(shape), [], 0
        while (line := lines.readline()).startswith(b"["):
            with _reading():
                batch.append(decoder.decode(line))
            if (size := size + len(line)) > _PIECE:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    while not line.startswith(b'{"sha256"'):
        with _reading():
            table = msgspec.json.decode(line, type=Table)
        yield table, batches(table)


def _check_version(line: bytes) -> None:
    try:
        version = msgspec.json.decode(line, type=_Version).agentpause_backup
    except (ValueError, msgspec.DecodeError):
        raise BackupError("This is not a file that `agentpause backup` made.") from None
    if version > FORMAT:
        raise BackupError(f"A newer release made this backup, in format {version}. Upgrade agentpause to restore it.")


def _unpacked(file: IO[bytes]) -> IO[bytes] | gzip.GzipFile:
    """Someone who has looked inside may have left it unpacked."""
    file.seek(0)
    packed = file.read(len(_GZIP)) == _GZIP
    file.seek(0)
    return gzip.GzipFile(mode="rb", fileobj=file) if packed else file


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.DecodeError, RecursionError, EOFError, zlib.error, gzip.BadGzipFile):
        raise BackupError("The backup is damaged: it was cut short or changed after it was made.") from None
