"""The log, or one stream of it, as JSON Lines that can be checked anywhere."""

import base64
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from audit import keys, rows, sealing, stamping, tree
from audit.models import Entry

_IN_MEMORY_BYTES = 2**23
_PROOFS_AT_ONCE = 16
# Their payloads name another run, or hold sums over other runs.
_NOT_IN_RECEIPTS = ("step.counted", "step.deduplicated", "once.awaited")


class SealedLog:
    """The entries up to `checkpoint`. Making one seals the log."""

    def __init__(self) -> None:
        self.checkpoint = sealing.seal()
        self._met_erased = False

    def entries(self, *columns: str, payloads: bool = True) -> Iterator[tuple[Any, ...]]:
        """As `rows.sealed`. After `note_erased`, they go on to a later checkpoint."""
        start = 0
        while start < self.checkpoint.size:
            self._met_erased = False
            yield from rows.sealed(start, self.checkpoint.size, *columns, payloads=payloads)
            start = self.checkpoint.size
            if self._met_erased:  # perhaps only just now, and then the entry that says so is still to come
                self.checkpoint = sealing.seal()

    def note_erased(self) -> None:
        """Call it for a payload that was to be shown, and is gone."""
        self._met_erased = True

    def ending(self, first: int = 0) -> Iterator[bytes]:
        """What follows the entries: the checkpoint, and the time stamps that cover those from the index `first` on."""
        yield line(checkpoint=self.checkpoint.text, **_handovers())
        yield from (line(**stamp) for stamp in stamping.proofs(self.checkpoint.size, first))


def log(*, payloads: bool = True) -> Iterator[bytes]:
    """Seals now, so that a log that cannot be signed is refused before the first line."""
    sealed = SealedLog()

    def lines() -> Iterator[bytes]:
        for index, entry, payload in sealed.entries(payloads=payloads):
            if payloads and payload is None:
                sealed.note_erased()
            yield line(index=index, entry=entry, payload=payload)
        yield from sealed.ending()

    return lines()


def receipt(stream: str, *, payloads: bool = True, extending: Iterable[int] = ()) -> Iterator[bytes]:
    """`extending` are the sizes of earlier checkpoints, for each of which it gets a consistency proof."""
    # The proofs depend on the checkpoint, so an erasure meanwhile means starting again. There is only ever one.
    for last_try in (False, True):
        file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        if _write_receipt(file, stream, payloads, set(extending)) or last_try:
            break
        file.close()
    return _read_out(file)


def _write_receipt(file: IO[bytes], stream: str, payloads: bool, extending: set[int]) -> bool:
    """Returns whether it met no erased payload."""
    checkpoint = sealing.seal()
    size = checkpoint.size
    entries = Entry.objects.filter(stream=stream, position__index__lt=size)
    earlier = {str(old): _base64(tree.consistency_proof(old, size)) for old in sorted(extending) if 0 < old < size}
    file.write(
        line(receipt=stream, entries=entries.count(), checkpoint=checkpoint.text, consistency=earlier, **_handovers())
    )
    whole, found = True, rows.read(entries, "seq", "type", "position__index", payloads=payloads)
    stamps, stamped = [], 0
    while batch := list(islice(found, _PROOFS_AT_ONCE)):
        proofs = tree.inclusion_proofs([index for *_, index in batch], size)
        for (_, entry, payload, kind, index), proof in zip(batch, proofs, strict=True):
            whole &= payload is not None or not payloads
            shown = None if kind in _NOT_IN_RECEIPTS else payload
            file.write(line(index=index, entry=entry, payload=shown, proof=_base64(proof)))
            if index >= stamped:
                stamp = stamping.first_over(index, size)
                stamps += [stamp.size] if stamp else []
                stamped = stamp.size if stamp else size
    for stamped in stamps:
        file.write(line(**next(stamping.proofs(size, stamped - 1))))
    return whole


def _handovers() -> dict[str, list[str]]:
    return {"handovers": texts} if (texts := keys.handovers()) else {}


def _read_out(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from file


def line(**members: Any) -> bytes:
    # All ASCII, so that no shell's code page or editor's idea of a line break can change it.
    return f"{json.dumps(members)}\n".encode()


def _base64(hashes: list[bytes]) -> list[str]:
    return [base64.b64encode(digest).decode() for digest in hashes]
