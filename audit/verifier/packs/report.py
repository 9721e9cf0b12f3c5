"""The files of a pack that people read, a line at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from html import escape
from itertools import islice

from audit.verifier.packs.actions import Row
from audit.verifier.packs.cells import csv_line, stamp, visible
from audit.verifier.packs.changes import Note
from audit.verifier.packs.period import Period
from audit.verifier.progress import Progress

_MOST_LISTED = 1000  # rows of a table on the page. The CSV files have them all
_LONGEST_CELL = 400
_CHANGES = {
    "policy": "Policies",
    "roles": "Roles of people, and who answers for each agent",
    "pause": "Pauses",
    "control": "Other interventions",
    "key": "The log's signing key",
}
_EXCEPTIONS = {
    "unknown_outcome": "Unknown outcomes",
    "expired_request": "Expired requests",
    "would_have_been_held": "Observed calls that would have been held",
    "would_have_been_denied": "Observed calls that would have been denied",
    "self_confirmation": "Self-confirmations",
    "standing_grant": "Votes by standing grant",
    "restore": "Restores",
    "erasure": "Erasures",
    "failed_verification": "Failed verifications of the log",
}
_HEAD = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Period pack</title>
<style>
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem; color: #111; background: #fff; }
body { font: 14px/1.45 system-ui, sans-serif; }
h2 { margin: 2.2rem 0 .5rem; padding-bottom: .2rem; border-bottom: 2px solid #111; }
h3 { margin: 1.3rem 0 .3rem; }
h2, h3 { break-after: avoid; }
div { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; }
th, td { padding: .25rem 1rem .25rem 0; border-bottom: 1px solid #ccc; text-align: left; vertical-align: top; }
td { overflow-wrap: anywhere; unicode-bidi: isolate; }
.figures td:first-child { white-space: nowrap; }
tr { break-inside: avoid; }
.list { width: 100%; min-width: 56rem; table-layout: fixed; }
.list th:first-child { width: 12.5em; }
.actions th:nth-child(3), .notes th:nth-child(5) { width: 26%; }
@page { size: landscape; margin: 12mm; }
@media print { body { max-width: none; margin: 0; } div { overflow: visible; } table { font-size: 10px; } }
</style>
<h1>Period pack</h1>
"""


class Report:
    def __init__(self, period: Period, checkpoint: str, progress: Progress) -> None:
        self._period, self._checkpoint, self._progress = period, checkpoint, progress
        self.actions = 0
        self._counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)  # for each table, by row and column
        self._listed: dict[bool, list[list[str]]] = {True: [], False: []}  # by whether policy simply allowed it
        self._routine = 0

    def files(self) -> Iterator[tuple[str, Iterator[bytes]]]:
        """Each must be read to its end before the next."""
        period = self._period
        files = {
            "actions.csv": _csv(Row._fields, self._rows()),
            "changes.csv": _csv(Note._fields, period.notes(*_CHANGES)),
            "exceptions.csv": _csv(Note._fields, period.notes(*_EXCEPTIONS)),
            "sample.csv": _csv(Row._fields, period.sample(period.selection.sample, period.selection.seed)),
            "report.html": (f"{line}\n" for line in self._page()),
        }
        for name, lines in files.items():
            if name != "sample.csv" or period.selection.sample:
                yield name, (line.encode() for line in lines)

    def _rows(self) -> Iterator[Row]:
        for row, action, masks in self._period.actions():
            self.actions += 1
            self._progress("actions", self.actions)
            self._counts["decision"][row.agent, row.decision or "not shown"] += 1
            self._counts["outcome"][row.agent, row.outcome] += 1
            self._counts["rule"].update((row.agent, masks.text(rule)) for rule in action.rules)
            self._counts["person"].update((said.by, said.what) for said in action.history if said.by)
            routine = row.decision == "allowed_by_policy" and not action.was_held
            self._routine += routine
            if len(self._listed[routine]) < _MOST_LISTED:
                self._listed[routine].append(_in_short(row))
            yield row

    def _page(self) -> Iterator[str]:
        period, (origin, size, root) = self._period, self._checkpoint.split("\n")[:3]
        chosen, request = period.selection, period.request
        yield from _HEAD.splitlines()
        yield from _facts(
            ("From", chosen.since.isoformat(" ")),
            ("Until (not included)", chosen.until.isoformat(" ")),
            ("Agents", ", ".join(chosen.agents) or "All"),
            ("Actions", str(self.actions)),
            ("Taken", f"{stamp(request['time'])} by {request['actor']['name']}"),
            ("The log", f"{size} entries with the root {root}, signed by {origin}"),
        )
        yield (
            "<p>It has each action that was asked for, decided or run in the period, as it stood when the pack was "
            "taken. Times that end in Z are UTC. This page proves nothing by itself: "
            "<code>agentpause audit verify PACK --key KEY</code> writes it again from the signed log, and compares.</p>"
        )
        yield "<h2>Summary</h2>"
        yield from self._figures("decision", "How actions were decided")
        yield from self._figures("outcome", "What became of them")
        yield from self._figures("rule", "The rules that applied")
        yield from self._figures("person", "Who had a say")
        yield "<h3>Time to decide</h3>"
        decided, waits = period.waits()
        names = ("Median", "90th percentile", "Longest") if decided else ()
        spans = (str(timedelta(seconds=wait)) for wait in waits)
        yield from _facts(("Requests that people decided", str(decided)), *zip(names, spans, strict=True))
        counts = {kind: sum(1 for _ in period.notes(kind)) for kind in (*_EXCEPTIONS, *_CHANGES)}
        yield "<h2>Exceptions</h2>"
        yield from _facts(*((title, str(counts[kind])) for kind, title in _EXCEPTIONS.items()))
        yield from self._notes(
            {kind: title for kind, title in _EXCEPTIONS.items() if counts[kind]}, counts, "exceptions"
        )
        yield "<h2>Terms in force, and changes to them</h2>"
        yield from self._notes(_CHANGES, counts, "changes")
        if chosen.sample:
            yield "<h2>Sample</h2>"
            drawn = f"{min(chosen.sample, self.actions)} of {self.actions}"
            yield from _facts(("Actions drawn", drawn), ("Seed", chosen.seed))
            for number, row in enumerate(period.sample(chosen.sample, chosen.seed), 1):
                yield f"<h3>Sampled action {number}</h3>"
                yield from _facts(*filled(row))
        yield "<h2>Actions</h2>"
        columns = ("Asked", "Agent and run", "Request", "Rules and policy", "Decision", "Outcome")
        yield "<h3>Held, denied, observed or otherwise out of the routine</h3>"
        yield from _list(columns, self._listed[False], self.actions - self._routine, "actions")
        yield "<h3>Allowed by policy</h3>"
        yield from _list(columns, self._listed[True], self._routine, "actions")

    def _figures(self, name: str, title: str) -> Iterator[str]:
        counts = self._counts[name]
        rows, columns = (sorted({place[side] for place in counts}) for side in (0, 1))
        yield f"<h3>{title}</h3>"
        if name == "rule":
            head = ["Agent", "Rule", "Actions"]
            body = sorted([agent, rule, str(count)] for (agent, rule), count in counts.items())
        else:
            head = ["Person" if name == "person" else "Agent", *(column.replace("_", " ") for column in columns)]
            body = [[row, *(str(counts[row, column]) for column in columns)] for row in rows]
            if len(rows) > 1:
                body.append(["In all", *(str(sum(counts[row, column] for row in rows)) for column in columns)])
        yield from _table(head, ([visible(text) for text in row] for row in body)) if body else ["<p>None.</p>"]

    def _notes(self, titles: dict[str, str], counts: dict[str, int], file: str) -> Iterator[str]:
        for kind, title in titles.items():
            yield f"<h3>{escape(title)}</h3>"
            notes = islice(self._period.notes(kind), _MOST_LISTED)
            rows = ([visible(text) for text in (note.at, *note[2:])] for note in notes)
            yield from _list(("When", "About", "By", "What", "Detail", "Reason"), rows, counts[kind], file)


def filled(row: Row) -> list[tuple[str, str]]:
    return [(name.replace("_", " ").capitalize(), text) for name, text in row._asdict().items() if text]


def _in_short(row: Row) -> list[str]:
    steered = row.executed_arguments not in ("", row.requested_arguments)
    waited = f"after {row.seconds_to_decide} s" if row.decided_by and row.seconds_to_decide else ""
    cells = [
        [row.requested_at],
        [row.agent, row.on_behalf_of and f"for {row.on_behalf_of}", f"{row.run[:8]}, entry {row.entry}"],
        [row.tool, row.question, row.requested_arguments, f"Cleared as {row.executed_arguments}" if steered else ""],
        [row.rules, row.policy_versions],
        [row.decision.replace("_", " "), row.decided_by and f"by {row.decided_by}", waited, row.reason],
        [row.outcome.replace("_", " "), row.exceptions and f"Exception: {row.exceptions.replace('_', ' ')}"],
    ]
    return ["\n".join(visible(text, _LONGEST_CELL) for text in cell if text) for cell in cells]


def _csv(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"\ufeff{csv_line(columns)}"  # without the mark, Excel reads the file in the machine's own code page
    yield from map(csv_line, rows)


def _facts(*facts: tuple[str, str]) -> Iterator[str]:
    yield "<table>"
    yield from (f"<tr><th>{name}</th><td>{escape(visible(text))}</td></tr>" for name, text in facts)
    yield "</table>"


def _list(columns: Sequence[str], rows: Iterable[Sequence[str]], count: int, file: str) -> Iterator[str]:
    yield from (
        _table(columns, rows, "list actions" if file == "actions" else "list notes") if count else ["<p>None.</p>"]
    )
    if count > _MOST_LISTED:
        yield f"<p><b>These are the first {_MOST_LISTED} of {count}.</b> {file}.csv has them all.</p>"


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]], style: str = "figures") -> Iterator[str]:
    head = "".join(f"<th>{escape(visible(name)).capitalize()}</th>" for name in columns)
    yield f'<div tabindex="0"><table class="{style}"><thead><tr>{head}</tr></thead>'
    for row in rows:
        yield "<tr>" + "".join(f"<td>{escape(text)}</td>" for text in row).replace("\n", "<br>") + "</tr>"
    yield "</table></div>"
