"""Following the journal from a process that no server tells of new entries."""

import select
import sys
import time
from collections.abc import Iterator, Sequence

from django.db.models import Max, QuerySet

from approvals.selectors import sizes
from audit.models import Entry, Position, Unsealed

_POLL_SECONDS = 0.25
_IDS_AT_ONCE = 500


class Arrivals:
    """The entries committed since this was made, each once, and each stream's in order.

    On PostgreSQL ids commit out of order, so they make no cursor. But every entry is either waiting for the sealer or
    has its position in the log, and positions do.
    """

    def __init__(self) -> None:
        self._sealed: int = Position.objects.aggregate(last=Max("index", default=-1))["last"]
        self._unsealed: set[int] = set()
        self.take()

    def take(self) -> list[int]:
        # In this order, an entry that is sealed between the two queries is in both, and not in neither.
        unsealed = set(Unsealed.objects.values_list("entry", flat=True))
        positions = dict(Position.objects.filter(index__gt=self._sealed).values_list("index", "entry"))
        sealed = set(positions.values())
        new = (unsealed | sealed) - self._unsealed
        self._sealed, self._unsealed = max(positions, default=self._sealed), unsealed - sealed
        return sorted(new)


def load(entries: QuerySet[Entry], ids: Sequence[int]) -> Iterator[list[Entry]]:
    """Those of the entries that have these ascending ids, as many at a time as fit in memory."""
    for start in range(0, len(ids), _IDS_AT_ONCE):
        rows = entries.filter(id__in=ids[start : start + _IDS_AT_ONCE]).select_related("payload").order_by("id")
        after, more = 0, True
        while more:
            found, more = sizes.first_page(rows.filter(id__gt=after), _IDS_AT_ONCE)
            if found:
                after = found[-1].id
                yield found


def wait() -> None:
    """Notices that the reader has gone, which a tail with nothing to print would otherwise outlive."""
    time.sleep(_POLL_SECONDS)
    output = select.poll()
    output.register(sys.stdout, 0)
    if any(events & (select.POLLERR | select.POLLHUP) for _, events in output.poll(0)):
        raise BrokenPipeError
