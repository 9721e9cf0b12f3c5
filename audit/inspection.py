"""The verifier's checks on the database, and those that only the database allows. It writes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Max, Q, QuerySet

from audit import keys, rows, stamping
from audit.models import Checkpoint, Entry, Node, Position
from audit.rows import snapshot
from audit.statements import on_postgresql
from audit.tree import node_count
from audit.verifier import notes
from audit.verifier.chains import Chains
from audit.verifier.faults import BadEntry, Fault, quoted
from audit.verifier.history import History
from audit.verifier.keyring import Keyring
from audit.verifier.merkle import leaf_hash
from audit.verifier.progress import Progress, silent
from audit.verifier.stamps import Stamps

_TABLES = ("audit_entry", "audit_payload", "audit_identity", "audit_position", "audit_node", "audit_checkpoint")
_IN_SQLITE = "SELECT tbl_name, name FROM sqlite_master WHERE type = 'trigger'"
_IN_POSTGRESQL = """
    SELECT relname, tgname FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
    WHERE tgenabled IN ('O', 'A') AND pg_table_is_visible(tgrelid)"""


def missing() -> list[str]:
    """The names of those that were dropped or disabled."""
    guards = ("append_only",) if on_postgresql() else ("no_update", "no_delete", "no_replace")
    expected = {(table, f"{table}_{guard}") for table in _TABLES for guard in guards}
    expected |= {("audit_payload", "audit_payload_no_delete"), ("audit_entry", "audit_entry_awaits_sealing")}
    with connection.cursor() as cursor:
        cursor.execute(_IN_POSTGRESQL if on_postgresql() else _IN_SQLITE)
        return sorted(name for _, name in expected - set(cursor.fetchall()))


_COLUMNS = ("stream", "seq", "time", "type", "actor_kind", "actor_name")


class Counts(NamedTuple):
    sealed: int
    unsealed: int
    absences: list[str]  # sentences on what was erased


def trusted_key(given: Keyring | None = None) -> Keyring:
    """Whoever can rewrite the database can pin another key, so one from outside it is preferred."""
    if keys.pinned() is None:
        keys.signer()
    with snapshot():
        first, pinned, handovers = str(keys.first()), keys.pinned(), keys.handovers()
    held = keys.held() if given is None else None
    trusted = given or Keyring(notes.Key(held.verifier_key if held else first))
    trusted.add(handovers)
    if trusted.keys[-1].text != pinned:
        raise Fault(f"The database pins the key {quoted(pinned)}, and not {trusted.keys[-1].text}.")
    return trusted


def check(
    trusted: Keyring, kept: Sequence[notes.Checkpoint] = (), progress: Progress = silent, stamps: Stamps | None = None
) -> Counts:
    """Raises a Fault. Its message does not change as the log grows, so that a repeat can be told from news."""
    with snapshot():
        trusted.add(keys.handovers())
        size = Checkpoint.objects.aggregate(last=Max("size"))["last"] or 0
        if Position.objects.filter(Q(index__gte=size) | Q(index__lt=0)).exists():
            raise BadEntry(size, "is in the tree, but no checkpoint signs it.")
        if Node.objects.filter(id__gte=node_count(size)).exists():
            raise BadEntry(size, "is missing, but the stored tree goes on: the log was cut short.")
    tree = History(kept)
    with closing(Chains()) as chains:
        _check_sealed(size, trusted.keys[-1], chains, tree, progress, stamps)
        # Later than any payload was read, so that it holds the erasure of each that was missing.
        with snapshot():
            unsealed = _check_rest(size, chains)
        chains.finish()
    tree.finish()
    if stamps:
        for line in stamping.proofs(size):
            stamps.add(line, notes.Checkpoint(size, tree.root), "A stored time stamp")
    return Counts(size, unsealed, chains.absences())


def streams() -> Iterator[str]:
    return (stream for (stream,) in _in_order(Entry.objects.filter(seq=1), "stream"))


def _check_sealed(
    size: int, key: notes.Key, chains: Chains, tree: History, progress: Progress, stamps: Stamps | None
) -> None:
    nodes = _in_order(Node.objects.all(), "id", "hash")
    checkpoints = _in_order(Checkpoint.objects.filter(size__lte=size), "size", "text")
    due, signed_up_to = next(checkpoints, None), 0
    earlier = {old.name: old for old in map(notes.Key, keys.all_pinned()[:-1])}

    def check_checkpoint() -> None:
        nonlocal due, signed_up_to
        if due and due[0] <= tree.size:
            # The trusted key signs the last one, which covers all that earlier keys signed before it.
            signer = key if due[0] == size else earlier.get(due[1].partition("\n")[0], key)
            if signer.open(due[1], f"The stored checkpoint of {due[0]} entries") != (tree.size, tree.root):
                raise Fault(f"Entries {signed_up_to} to {tree.size - 1} are not those that their checkpoint signs.")
            due, signed_up_to = next(checkpoints, None), tree.size

    check_checkpoint()
    for index, text, payload, *columns in rows.sealed(0, size, *_COLUMNS):
        if index != tree.size:
            break
        for node_id, digest in enumerate(tree.add(leaf_hash(text.encode())), node_count(index)):
            if next(nodes, None) != (node_id, digest):
                what = "hash that was sealed" if node_id == node_count(index) else "nodes that are stored above it"
                raise BadEntry(index, f"({quoted(columns[0])} number {columns[1]}) does not match the {what}.")
        _check_columns(index, entry := chains.add(index, text, payload)[0], columns)
        if stamps:
            stamps.note(index, entry)
        check_checkpoint()
        progress("entries", tree.size)
    if tree.size < size:
        raise BadEntry(tree.size, "was sealed, and is missing.")


def _check_rest(size: int, chains: Chains) -> int:
    """The entries that were not sealed when the check began. They are numbered as the sealer would number them."""
    rest = Entry.objects.filter(Q(position=None) | Q(position__index__gte=size))
    count = 0
    for _, text, payload, position, waiting, *columns in rows.read(rest, "id", "position", "unsealed", *_COLUMNS):
        name = f"The unsealed entry {quoted(columns[0])} number {columns[1]}"
        if position is None and waiting is None:
            raise Fault(f"{name} is not waiting to be sealed, so it would never reach the log.")
        try:
            _check_columns(size + count, chains.add(size + count, text, payload)[0], columns)
        except BadEntry as bad:
            why = bad.why if bad.index == size + count else "does not link to the entry before it."
            raise Fault(f"{name} {why}") from None
        count += 1
    return count


def _check_columns(index: int, entry: dict[str, Any], columns: list[Any]) -> None:
    time, actor = datetime.fromisoformat(entry["time"]), entry["actor"]
    said = [entry["stream"], entry["seq"], time, entry["type"], actor["kind"], actor["name"]]
    if said != columns:
        name = next(name for name, *pair in zip(_COLUMNS, said, columns, strict=True) if pair[0] != pair[1])
        raise BadEntry(index, f"has a {name} column that differs from its text.")


def _in_order(found: QuerySet[Any], by: str, *columns: str) -> Iterator[tuple[Any, ...]]:
    ordered = rest = found.order_by(by).values_list(by, *columns)
    while batch := list(rest[: rows.BATCH]):
        yield from batch
        rest = ordered.filter(**{f"{by}__gt": batch[-1][0]})
