"""Taking a period out of the log's entries, and showing that no payload of it is missing.

An entry's index says nothing sure about its time, so a pack has every entry of the log, and most without a payload.
"""

import heapq
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from hashlib import sha256
from typing import Any

from audit.verifier.chains import Chains
from audit.verifier.erasures import ERASURE
from audit.verifier.faults import BadEntry, Fault, quoted
from audit.verifier.heads import Scratch
from audit.verifier.packs import VERSION
from audit.verifier.packs.actions import Action, Row
from audit.verifier.packs.cells import Masks, data_of, stamp
from audit.verifier.packs.changes import Changes, Note
from audit.verifier.packs.selection import OF_RUNS, OF_STEPS, REQUESTS, Selection

_LEFT_OUT = "belongs in this pack, and its payload was left out."


class _NotOfRuns:
    def __contains__(self, kind: object) -> bool:
        return kind not in OF_RUNS


class Period:
    def __init__(self, header: dict[str, Any]) -> None:
        """`header` is the first line of the proofs."""
        if header.get("pack") != VERSION:
            raise Fault(f"The pack has the version {quoted(header.get('pack'))}, and this verifier knows {VERSION}.")
        try:
            _, self._request_seq, self._asked = (header[name] for name in ("pack", "request", "selection"))
            self.selection = Selection.read(self._asked)
            if len(header) != 3:
                raise ValueError
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Fault("Line 1 must hold pack, request and a valid selection, and no more.") from None
        self.request: dict[str, Any] = {}  # the entry that records who took the pack
        self.masked = 0  # entries
        self.first: int | None = None  # the index of the first entry that is not from before the period
        self._left_out: int | None = None
        self._chains, self._changes = Chains(), Changes(self.selection)
        self._disk = Scratch(
            "CREATE TABLE runs (stream PRIMARY KEY, agent, acts_for, in_period, erased) WITHOUT ROWID",
            "CREATE TABLE steps (at INTEGER PRIMARY KEY, stream, key, seq, type, time, by, payload, hide)",
            "CREATE INDEX by_key ON steps (stream, key)",
            "CREATE TABLE tokens (stream, token, key, PRIMARY KEY (stream, token)) WITHOUT ROWID",
            "CREATE TABLE population (at INTEGER PRIMARY KEY, run, seq, seconds)",
            "CREATE TABLE notes (at, kind, note)",
        )

    def add(self, index: int, text: str, payload: str | None, hide: list[str]) -> tuple[dict[str, Any], bytes]:
        """As `Chains.add`. `hide` has the credentials in the payload."""
        entry, leaf = self._chains.add(index, text, payload, _NotOfRuns())
        stream, kind, time = entry["stream"], entry["type"], entry["time"]
        self.masked += bool(hide)
        if self.first is None and datetime.fromisoformat(time) >= self.selection.since:
            self.first = index
        with _or_bad(index):
            if stream.startswith("run:"):
                if kind in OF_RUNS and (payload is not None or self.selection.holds(time)):
                    self._add_of_run(index, entry, payload, hide)
            elif (stream, entry["seq"]) == ("portal:all", self._request_seq):
                self._check_request(entry, data_of(payload) if payload else {})
            elif self.selection.needs(stream, kind, time):
                if payload is None:
                    self._left_out = index if self._left_out is None else self._left_out
                else:
                    self._add_change(entry, payload, hide)
        return entry, leaf

    def finish(self) -> None:
        if not self.request:
            raise Fault("The log does not record that this pack was taken.")
        if self._left_out is not None:
            raise BadEntry(self._left_out, _LEFT_OUT)
        for (stream,) in self._disk.rows("SELECT stream FROM runs WHERE in_period"):
            head = self._chains.head(stream)
            assert head
            if head.blank_at is not None:
                raise BadEntry(head.blank_at, f"of {quoted(stream)} {_LEFT_OUT}")

    def actions(self) -> Iterator[tuple[Row, Action, Masks]]:
        """Each that has an entry in the period, in the order in which they were asked for. Call it once."""
        requests = "SELECT at FROM steps JOIN runs USING (stream) WHERE in_period AND type IN (?, ?) ORDER BY at"
        for (index,) in self._disk.rows(requests, *REQUESTS):
            if found := self._action(index):
                row, action, masks = found
                waited = int(row.seconds_to_decide) if action.was_held and row.decided_by and row.decided_at else None
                self._disk.run("INSERT INTO population VALUES (?, ?, ?, ?)", index, row.run, row.entry, waited)
                for said in action.exceptions:
                    about = f"{row.tool or 'A question'}, entry {row.entry}: now {row.outcome}"
                    reason = masks.text(said.reason)
                    self._keep(Note(stamp(said.at), said.what, f"run:{row.run}", said.by, about, row.rules, reason))
                yield found

    def sample(self, count: int, seed: str) -> Iterator[Row]:
        """After `actions`. A larger sample with the same seed starts with the smaller one."""

        def rank(action: tuple[int, str, str]) -> bytes:
            return sha256(f"{seed}\n{action[1]}\n{action[2]}".encode(errors="replace")).digest()

        for index, *_ in heapq.nsmallest(count, self._disk.rows("SELECT at, run, seq FROM population"), key=rank):
            found = self._action(index)
            assert found
            yield found[0]

    def waits(self) -> tuple[int, list[int]]:
        """After `actions`: how many people decided, and the median, 90th percentile and longest of their seconds."""
        count = self._disk.run("SELECT count(seconds) FROM population")[0]
        nth = "SELECT seconds FROM population WHERE seconds IS NOT NULL ORDER BY seconds LIMIT 1 OFFSET ?"
        return count, [self._disk.run(nth, (count * part + 99) // 100 - 1)[0] for part in (50, 90, 100) if count]

    def notes(self, *kinds: str) -> Iterator[Note]:
        """After `actions`. What was in force at the start comes first, and the rest by time."""
        yield from sorted(note for note in self._changes.at_start.values() if note.kind in kinds)
        query = f"SELECT note FROM notes WHERE kind IN ({', '.join('?' * len(kinds))}) ORDER BY at, rowid"
        yield from (Note(*json.loads(note)) for (note,) in self._disk.rows(query, *kinds))

    def close(self) -> None:
        self._chains.close()
        self._disk.close()

    def _check_request(self, entry: dict[str, Any], data: dict[str, Any]) -> None:
        if entry["type"] != "log.exported" or data.get("form") != "pack":
            return
        for name in sorted(self._asked.keys() | data["selection"].keys()):
            if (said := self._asked.get(name)) != (logged := data["selection"].get(name)):
                raise Fault(f"Line 1 gives {quoted(name)} as {quoted(said)}, but the log records {quoted(logged)}.")
        if datetime.fromisoformat(entry["time"]) < self.selection.until:
            raise Fault("The pack was taken before its period had ended.")
        self.request = entry

    def _add_of_run(self, index: int, entry: dict[str, Any], payload: str | None, hide: list[str]) -> None:
        stream, kind, time, head = entry["stream"], entry["type"], entry["time"], self._chains.head(entry["stream"])
        # Who opened a run is in its first entry, so no payload is needed to tell whose it is.
        if head is None or (head.opener and not self.selection.is_about(head.opener)):
            return
        data, in_period = data_of(payload) if payload else {}, self.selection.holds(time)
        self._disk.run(
            "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, 0) ON CONFLICT (stream) DO UPDATE SET in_period = 1 WHERE ?4",
            *(stream, head.opener, data.get("acts_for") if kind == "run.opened" else None, in_period),
        )
        if kind in OF_STEPS:
            key, token = json.dumps(data.get("key")), data.get("token")
            if kind == "approval.requested":
                self._disk.run("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?)", stream, token or "", key)
            elif token:
                (key,) = self._disk.run("SELECT key FROM tokens WHERE stream = ? AND token = ?", stream, token) or [key]
            row = index, stream, key, entry["seq"], kind, time, entry["actor"]["name"], payload, json.dumps(hide)
            self._disk.run("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *row)
        elif kind == ERASURE:
            self._disk.run("UPDATE runs SET erased = 1 WHERE stream = ?", stream)
            if payload is None:
                raise BadEntry(index, _LEFT_OUT)
            if self._disk.run("SELECT in_period FROM runs WHERE stream = ?", stream)[0]:
                reason = Masks(hide).text(data["reason"])
                self._keep(Note(stamp(time), "erasure", stream, entry["actor"]["name"], "erased", head.opener, reason))
        elif kind != "run.opened":
            self._add_change(entry, payload, hide)

    def _add_change(self, entry: dict[str, Any], payload: str | None, hide: list[str]) -> None:
        data = data_of(payload) if payload else {"reason": "(erased)"}
        for note in self._changes.add(entry, data, Masks(hide)):
            self._keep(note)

    def _keep(self, note: Note) -> None:
        self._disk.run("INSERT INTO notes VALUES (?, ?, ?)", note.at, note.kind, json.dumps(note))

    def _action(self, index: int) -> tuple[Row, Action, Masks] | None:
        stream, key, seq, kind, time, payload, hide, agent, acts_for, erased = self._disk.run(
            "SELECT stream, key, seq, type, time, payload, hide, agent, acts_for, erased"
            " FROM steps JOIN runs USING (stream) WHERE at = ?",
            index,
        )
        row = Row(stamp(time), agent, stream.removeprefix("run:"), str(seq), on_behalf_of=acts_for or "")
        with _or_bad(index):
            if erased or kind == "step.deduplicated":
                if not self.selection.holds(time):
                    return None
                data, masks = {} if erased else data_of(payload), Masks(json.loads(hide))
                row = row._replace(step=masks.text(data.get("key")), tool=masks.text(data.get("tool")))
                return row._replace(outcome="erased" if erased else "duplicate"), Action(), masks
            action, masks, in_period = self._fold(stream, key)
            if not in_period:
                return None
            row, undo = action.told(row, time, masks), f"undo:{action.request['key']}"
            if action.can_be_undone and self._fold(stream, json.dumps(undo))[0].state == "done":
                row = row._replace(outcome="undone")
            elif row.outcome == "ready" and (head := self._chains.head(stream)) and head.ended:
                row = row if action.request["key"].startswith("undo:") else row._replace(outcome="not_run")
        return row, action, masks

    def _fold(self, stream: str, key: str) -> tuple[Action, Masks, bool]:
        action, hidden, in_period = Action(), set(), False
        query = "SELECT type, time, by, payload, hide FROM steps WHERE stream = ? AND key = ? ORDER BY at"
        for kind, time, by, payload, hide in self._disk.rows(query, stream, key):
            if kind != "step.deduplicated":
                action.add(kind, time, by, data_of(payload))
                hidden.update(json.loads(hide))
                in_period = in_period or self.selection.holds(time)
        return action, Masks(hidden), in_period


@contextmanager
def _or_bad(index: int) -> Iterator[None]:
    """Data is read before the checkpoint vouches for it, and whoever has the key can sign anything."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError, OverflowError):
        raise BadEntry(index, "does not have the data of its type, or the entries of its step do not.") from None
