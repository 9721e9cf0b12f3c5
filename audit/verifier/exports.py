"""A whole log, as `audit export` prints it."""

from typing import Any

from audit.verifier.chains import Chains
from audit.verifier.faults import BadEntry, Fault
from audit.verifier.history import History
from audit.verifier.notes import Checkpoint, Key
from audit.verifier.reading import Lines


def check(line: dict[str, Any] | None, lines: Lines, chains: Chains, key: Key, kept: list[Checkpoint]) -> str:
    """`line` is the first. Returns what was proved."""
    tree = History(kept)
    try:
        while line is not None and "checkpoint" not in line:
            index, entry, payload = lines.entry(line)
            if index != tree.size:
                raise BadEntry(tree.size, f"is missing or out of place: the line has the index {index}.")
            tree.add(chains.add(index, entry, payload)[1])
            line = lines.read()
        _check_checkpoint(line, lines, key, tree)
        lines.expect_end("the checkpoint")
        chains.finish()
    except BadEntry as bad:
        raise Fault(f"Entry {bad.index} (line {bad.index + 1}) {bad.why}") from None
    tree.finish()
    return f"The export holds the {tree.size} entries that {key.name} signed."


def _check_checkpoint(line: dict[str, Any] | None, lines: Lines, key: Key, tree: History) -> None:
    if line is None:
        raise lines.fault(f"is missing: the file ends after {tree.size} entries, with no checkpoint. It was cut short.")
    if len(line) > 1 or not isinstance(line["checkpoint"], str):
        raise lines.fault("must hold the text of the checkpoint and no more.")
    signed = key.open(line["checkpoint"], f"The checkpoint on line {lines.number}")
    if signed.size > tree.size:
        raise BadEntry(tree.size, f"is missing: the checkpoint covers {signed.size} entries.")
    if signed.size < tree.size:
        raise BadEntry(signed.size, f"is not signed: the checkpoint covers only {signed.size} entries.")
    if signed.root != tree.root:
        raise Fault(
            f"The entries do not have the root that the checkpoint on line {lines.number} signs. "
            "The last entry of a stream was changed, or entries were moved or replaced."
        )
