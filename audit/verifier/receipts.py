"""One run's entries with their inclusion proofs, as `audit receipt` prints them."""

from typing import Any

from audit.verifier import merkle
from audit.verifier.chains import Chains
from audit.verifier.erasures import ENDS, ERASURE
from audit.verifier.faults import BadEntry, Fault, quoted
from audit.verifier.history import rewritten, rolled_back
from audit.verifier.notes import Checkpoint, unbase64
from audit.verifier.reading import Lines
from audit.verifier.trust import Trust

_WITHHELD = ("step.counted", "step.deduplicated", "once.awaited")  # their payloads tell of other runs


def check(header: dict[str, Any], lines: Lines, chains: Chains, trust: Trust) -> str:
    """`header` is the first line. Returns what was proved."""
    match header:
        case {"receipt": str(stream), "entries": int(count), "checkpoint": str(note), "consistency": dict(proofs)} if (
            len(header.keys() - {"handovers"}) == 4 and count > 0
        ):
            signed = trust.open(header, 1)
        case _:
            raise lines.fault("must hold receipt, entries, checkpoint and consistency, and no more.")
    for earlier in trust.kept:
        _check_extends(signed, earlier, proofs, lines)
    last, ended, entry = -1, False, {}
    for _ in range(count):
        if (line := lines.read()) is None:
            raise lines.fault(f"is missing: the receipt is for {count} entries. It was cut short.")
        index, text, payload = lines.entry(line, "proof")
        try:
            leaf = merkle.leaf_hash(text.encode(errors="surrogatepass"))
            if not merkle.includes(signed.root, signed.size, leaf, index, _hashes(line["proof"], lines)):
                raise BadEntry(index, "is not in the signed log: it or its proof was changed.")
            entry = chains.add(index, text, payload, _WITHHELD)[0]
            if entry["stream"] != stream or index <= last:
                raise BadEntry(index, f"is not the next entry of {quoted(stream)}.")
        except BadEntry as bad:
            raise Fault(f"Entry {bad.index} (line {lines.number - (bad.index != index)}) {bad.why}") from None
        trust.stamps.note(index, entry)
        last, ended = index, ended or entry["type"] in ENDS
    trust.stamps.read(lines, signed, "the last entry")
    chains.finish()
    proved = f"The receipt holds the first {count} entries of {quoted(stream)}, which {trust.keys.signer(note)} signed."
    if entry["type"] == ERASURE:
        return f"{proved}\nIt ends with the run's erasure, which nothing can follow."
    if ended:
        return f"{proved}\nIt is complete up to the run's end. A late report or an undo could follow."
    return f"{proved}\nIt does not reach the run's end, so the log may hold later entries."


def _check_extends(signed: Checkpoint, kept: Checkpoint, proofs: dict[str, Any], lines: Lines) -> None:
    if kept.size > signed.size:
        raise rolled_back(kept, signed.size)
    if kept == (0, merkle.EMPTY_ROOT):
        return
    if kept.size < signed.size and str(kept.size) not in proofs:
        raise Fault(
            f"The receipt has no proof that it extends a checkpoint of {kept.size} entries. "
            "`agentpause audit receipt RUN --checkpoint FILE` makes one that has."
        )
    proof = _hashes(proofs.get(str(kept.size), []), lines)
    if not merkle.extends(signed.root, signed.size, kept.root, kept.size, proof):
        raise rewritten(kept)


def _hashes(proof: Any, lines: Lines) -> list[bytes]:
    hashes = [unbase64(text) or b"" for text in proof] if isinstance(proof, list) else [b""]
    if any(len(digest) != 32 for digest in hashes):
        raise lines.fault("has a proof that is not a list of base64 hashes.")
    return hashes
