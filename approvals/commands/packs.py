"""A period pack: a ZIP file with the log's entries, the payloads of the period, and the report that they give."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from django.db.models import Q
from django.utils import timezone

from approvals import access, masking, models
from approvals.access import Caller
from approvals.commands import deadlines, locks
from approvals.commands.write import write
from approvals.domain import events
from approvals.domain.records import PORTAL_STREAM
from approvals.domain.refusals import Invalid
from approvals.models.store import stored_state
from approvals.selectors import log_filters
from audit import export, jsontext, keys, rows
from audit.models import Entry
from audit.verifier.heads import Scratch
from audit.verifier.packs import PROOFS, VERSION
from audit.verifier.packs.period import Period
from audit.verifier.packs.report import Report
from audit.verifier.packs.selection import MOST_SAMPLED, OF_RUNS, Selection
from audit.verifier.progress import Progress, silent
from audit.zipping import zipped

_NOT_REPORTED = (events.RunOpened.TYPE, events.StepReported.TYPE)  # the report has none of their texts


def selection(since: str, until: str, agents: Sequence[str], sample: str, seed: str) -> dict[str, str]:
    """From what was typed, as the log records it. A period that has not ended ends now."""
    given = [{"from": since, "to": until}, *({"agent": name} for name in agents)]
    (filters, *_), problems = zip(*map(log_filters.read, given), strict=True)
    for name, problem in (pair for some in problems for pair in some.items()):
        raise Invalid(name, problem)
    now, sample, seed = timezone.now(), sample.strip(), seed.strip()
    if filters.since is None or filters.since.year < 1970 or filters.since >= now:
        raise Invalid("from", "Say when the period starts. That must be in the past.")
    if (sample or seed) and not (sample.isdecimal() and len(sample) < 10 and 0 < int(sample) <= MOST_SAMPLED):
        raise Invalid("sample", f"Say how many actions to draw, from 1 to {MOST_SAMPLED}.")
    if sample and not (0 < len(seed) <= log_filters.LONGEST and seed.isprintable()):
        raise Invalid("seed", f"A sample needs a seed: any text of up to {log_filters.LONGEST} visible characters.")
    chosen = {
        "from": timezone.localtime(filters.since).isoformat(),
        "to": timezone.localtime(min(filters.until or now, now)).isoformat(),
        "agents": " ".join(sorted({name.strip() for name in agents})).strip(),
        "sample": sample and str(int(sample)),
        "seed": seed,
    }
    return {name: text for name, text in chosen.items() if text}


def pack(caller: Caller, chosen: dict[str, str], progress: Progress = silent) -> Iterator[bytes]:
    """`chosen` is from `selection`. A refusal comes before the first byte, and damage to the log raises a Fault."""
    access.require_reader(stored_state(), caller)
    keys.signer()  # so that what this node must refuse is not journalled as taken
    deadlines.enforce(models.Run.objects.all())
    taken = events.LogExported("pack", chosen)
    ctx, _ = write(caller, lambda ctx: ctx.append(PORTAL_STREAM, taken), lock=partial(locks.stream, PORTAL_STREAM))
    header = {"pack": VERSION, "request": ctx.drafts[0].seq, "selection": chosen}
    return zipped(_files(header, export.SealedLog(), progress), timezone.localtime(ctx.now))


def _files(header: dict[str, Any], log: export.SealedLog, progress: Progress) -> Iterator[tuple[str, Iterable[bytes]]]:
    def proofs() -> Iterator[bytes]:
        yield export.line(**header)
        for index, text, payload, stream, seq, kind in log.entries("stream", "seq", "type"):
            if not shown.has(stream, seq, kind, text):
                payload = None
            elif payload is None:
                log.note_erased()
            hide = shown.credentials(payload) if payload and kind not in _NOT_REPORTED else []
            period.add(index, text, payload, hide)
            yield export.line(index=index, entry=text, payload=payload, **({"hide": hide} if hide else {}))
            progress(f"of {log.checkpoint.size:,} entries", index + 1)
        period.finish()
        yield from log.ending(period.first or 0)

    with closing(Period(header)) as period, closing(_Shown(period.selection, header["request"])) as shown:
        yield PROOFS, proofs()
        yield from Report(period, log.checkpoint.text, progress).files()


class _Shown:
    """Which payloads go into the pack."""

    def __init__(self, chosen: Selection, request: int) -> None:
        self._chosen, self._request, self._scope = chosen, request, masking.MaskingScope()
        self._disk = Scratch("CREATE TABLE runs (stream PRIMARY KEY) WITHOUT ROWID")  # a period may have any number
        agents = Q(agent__in=chosen.agents) if chosen.agents else Q()
        entries = Entry.objects.filter(agents, time__gte=chosen.since, time__lt=chosen.until, type__in=OF_RUNS)
        with rows.snapshot():
            self._disk.run_many("INSERT OR IGNORE INTO runs VALUES (?)", entries.values_list("stream").iterator())

    def has(self, stream: str, seq: int, kind: str, text: str) -> bool:
        if stream.startswith("run:"):
            return kind in OF_RUNS and bool(self._disk.run("SELECT 1 FROM runs WHERE stream = ?", stream))
        is_request = (stream, seq) == (PORTAL_STREAM, self._request)
        return is_request or self._chosen.needs(stream, kind, jsontext.loads(text)["time"])

    def credentials(self, payload: str) -> list[str]:
        with masking.scoped(self._scope):
            return sorted(set(_leaves(masking.credentials_in(payload))))

    def close(self) -> None:
        self._disk.close()


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value not in (None, "") and not isinstance(value, bool):
        yield value if isinstance(value, str) else jsontext.dumps(value)
