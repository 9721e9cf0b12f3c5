"""What the auditor brings to a file: a key, kept checkpoints and an authority."""

from typing import Any, NamedTuple

from audit.verifier.faults import Fault
from audit.verifier.keyring import Keyring
from audit.verifier.notes import Checkpoint
from audit.verifier.stamps import Stamps


class Trust(NamedTuple):
    keys: Keyring
    kept: list[Checkpoint]
    stamps: Stamps

    def open(self, line: dict[str, Any], number: int) -> Checkpoint:
        """The file's own checkpoint. Takes `handovers` out of the line."""
        handovers = line.pop("handovers", [])
        if not isinstance(handovers, list) or not all(isinstance(text, str) for text in handovers):
            raise Fault(f"Line {number} has handovers that are not a list of texts.")
        self.keys.add(handovers)
        return self.keys.open_own(line["checkpoint"], f"The checkpoint on line {number}")
