"""Adding committed entries to the tree, and signing it."""

import math
import time
from collections.abc import Iterable

from django.db import connection, transaction
from django.db.models import Max
from django.utils import timezone

from audit import keys, statements
from audit.format import leaf_hash
from audit.models import Checkpoint, Entry, Node, Position, Unsealed
from audit.tree import Damaged, Edge, node_count

_SEALER_LOCK = 0x61700100
_BATCH = 500


def is_due() -> bool:
    return Unsealed.objects.exists()


def seal(seconds: float = math.inf, *, taking_over: bool = False) -> Checkpoint:
    """Seal what was committed before this call, or as much of it as the time allows. Returns the latest checkpoint.

    `taking_over` is for a new key, and only straight after the old one has sealed or verified the log.
    """
    stop_at = time.monotonic() + seconds
    newest = Unsealed.objects.aggregate(newest=Max("entry"))["newest"] or 0
    while True:
        checkpoint, taken = _seal_batch(newest, taking_over)
        if taken < _BATCH or time.monotonic() > stop_at:
            return checkpoint


def indexes(entry_ids: Iterable[int]) -> dict[int, int]:
    """The index in the log of each of these entries that is sealed, by the entry's id."""
    return dict(Position.objects.filter(entry__in=list(entry_ids)).values_list("entry", "index"))


@transaction.atomic
def _seal_batch(newest: int, taking_over: bool) -> tuple[Checkpoint, int]:
    if statements.on_postgresql():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s, 0)", [_SEALER_LOCK])
    signer, latest = keys.signer(), Checkpoint.latest()  # under the lock, which a rotation holds too
    edge = _signed_edge(signer, latest, taking_over)
    # A stream's next entry gets its id only after the one before has committed, so ids keep each stream in order.
    waiting = Unsealed.objects.filter(entry__lte=newest).order_by("entry_id")
    ids = list(waiting.values_list("entry", flat=True)[:_BATCH])
    sealed = indexes(ids)
    found = Entry.objects.filter(id__in=[entry_id for entry_id in ids if entry_id not in sealed])
    texts = dict(found.order_by("id").values_list("id", "text"))
    statements.insert(Position, [{"index": index, "entry_id": entry} for index, entry in enumerate(texts, edge.size)])
    edge.grow(bytes.fromhex(leaf_hash(text)) for text in texts.values())
    Unsealed.objects.filter(entry__in=ids).delete()
    if texts or latest is None:
        note = signer.checkpoint(edge.size, edge.root)
        latest = Checkpoint.objects.create(size=edge.size, text=note, signed_at=timezone.now())
    return latest, len(ids)


def _signed_edge(signer: keys.Signer, latest: Checkpoint | None, taking_over: bool) -> Edge:
    """Growing any other tree would put the key's signature on what someone without the key has rewritten."""
    edge = Edge(latest.size if latest else 0)
    if latest and not taking_over and latest.text != signer.checkpoint(edge.size, edge.root):  # Ed25519 signs alike
        raise Damaged
    if Position.objects.filter(index__gte=edge.size).exists():
        raise Damaged
    if Node.objects.filter(id__gte=node_count(edge.size)).exists():
        raise Damaged
    return edge
