"""A whole log, as `audit export` prints it."""

from collections.abc import Callable
from typing import Any

from audit.verifier.faults import BadEntry, Fault
from audit.verifier.history import History
from audit.verifier.notes import Checkpoint
from audit.verifier.reading import Lines
from audit.verifier.trust import Trust

Take = Callable[[dict[str, Any]], tuple[dict[str, Any], bytes]]  # checks a line, and gives its entry and leaf


def check(line: dict[str, Any] | None, lines: Lines, take: Take, finish: Callable[[], None], trust: Trust) -> str:
    """`line` is that of the first entry. Returns the text of the checkpoint that signs them all."""
    tree, first = History(trust.kept), lines.number
    try:
        while line is not None and "checkpoint" not in line:
            if type(index := line.get("index")) is int and index != tree.size:
                raise BadEntry(tree.size, f"is missing or out of place: the line has the index {index}.")
            entry, leaf = take(line)
            trust.stamps.note(tree.size, entry)
            tree.add(leaf)
            line = lines.read()
        if line is None:
            why = f"the file ends after {tree.size} entries, with no checkpoint. It was cut short."
            raise lines.fault(f"is missing: {why}")
        trust.stamps.read(lines, _signed(line, lines, trust, tree), "the checkpoint")
        finish()
    except BadEntry as bad:
        raise Fault(f"Entry {bad.index} (line {bad.index + first}) {bad.why}") from None
    tree.finish()
    return str(line["checkpoint"])


def _signed(line: dict[str, Any], lines: Lines, trust: Trust, tree: History) -> Checkpoint:
    if line.keys() - {"checkpoint", "handovers"} or not isinstance(line["checkpoint"], str):
        raise lines.fault("must hold the text of the checkpoint and no more.")
    signed = trust.open(line, lines.number)
    if signed.size > tree.size:
        raise BadEntry(tree.size, f"is missing: the checkpoint covers {signed.size} entries.")
    if signed.size < tree.size:
        raise BadEntry(signed.size, f"is not signed: the checkpoint covers only {signed.size} entries.")
    if signed.root != tree.root:
        raise Fault(
            f"The entries do not have the root that the checkpoint on line {lines.number} signs. "
            "The last entry of a stream was changed, or entries were moved or replaced."
        )
    return signed
