"""The tree of the entries read so far, against the checkpoints that were kept elsewhere."""

from collections.abc import Iterable

from audit.verifier.faults import Fault, NotExtended
from audit.verifier.merkle import Tree
from audit.verifier.notes import Checkpoint
from audit.verifier.stamps import Stamps


class History(Tree):
    def __init__(self, kept: Iterable[Checkpoint]) -> None:
        super().__init__()
        self._ahead = sorted(kept, reverse=True)
        self._contradicted: Checkpoint | None = None
        self._compare()

    def add(self, leaf: bytes) -> list[bytes]:
        completed = super().add(leaf)
        self._compare()
        return completed

    def finish(self) -> None:
        """These faults wait until the end, because any other names its entry more exactly."""
        if self._contradicted:
            raise rewritten(self._contradicted)
        if self._ahead:
            raise rolled_back(self._ahead[0], self.size)

    def _compare(self) -> None:
        while self._ahead and self._ahead[-1].size == self.size:
            if (kept := self._ahead.pop()).root != self.root:
                self._contradicted = self._contradicted or kept


def rewritten(kept: Checkpoint) -> Fault:
    return NotExtended(f"The first {kept.size} entries are not those of the kept checkpoint: the log was rewritten.")


def rolled_back(kept: Checkpoint, size: int) -> Fault:
    return NotExtended(
        f"Entry {size} is missing: the kept checkpoint has {kept.size} entries, and this log has {size}. "
        "It was cut short or rolled back, or this copy is older than the checkpoint."
    )


def extended(kept: list[Checkpoint], stamps: Stamps) -> str:
    if not kept and stamps.roots:
        return "No kept checkpoint was given, so a log that was cut short, with its own key, would pass too."
    if not kept:
        return "No kept checkpoint was given, so a log that was rewritten with its own key would pass too."
    others = f", and {len(kept) - 1} more" if len(kept) > 1 else ""
    return f"It extends the kept checkpoint of {max(kept).size} entries{others}."
