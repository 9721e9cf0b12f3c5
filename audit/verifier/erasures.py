"""Whether the log's own entries allowed each erasure, and who made them."""

from collections import Counter
from typing import Any

from audit.verifier.faults import BadEntry, quoted
from audit.verifier.heads import Head, Scratch

ERASURE, GRANT_ERASURE = "run.erased", "grant.erased"
ENDS = ("run.finished", "run.aborted")
_MOST_NAMED = 1000


class Erasures:
    """The portal writes holds and erasures one at a time, so the log has them in their true order."""

    def __init__(self) -> None:
        self.count = 0
        self.grants = 0
        self._by: Counter[str] = Counter()
        self._disk = Scratch(  # any number of holds may stand
            "CREATE TABLE holds (stream PRIMARY KEY, subject, at) WITHOUT ROWID",
            "CREATE INDEX subjects ON holds (subject)",
        )

    def add(self, index: int, entry: dict[str, Any], data: Any, head: Head | None) -> None:
        """`data` is None where the payload is left out, and `head` is the stream's before this entry."""
        if entry["type"] == GRANT_ERASURE:
            if not entry["stream"].startswith("grant:"):
                raise BadEntry(index, f"erases {quoted(entry['stream'])}, which is not a standing grant.")
            self.grants += 1
        elif entry["type"] == ERASURE:
            self._check(index, entry["stream"], data, head)
            self.count += 1
            if (name := quoted(entry["actor"]["name"])) in self._by or len(self._by) < _MOST_NAMED:
                self._by[name] += 1
        elif entry["type"] == "legal_hold.placed" and (subject := _text(data, "subject")):
            self._disk.run("INSERT OR IGNORE INTO holds VALUES (?, ?, ?)", entry["stream"], ascii(subject), index)
        elif entry["type"] == "legal_hold.lifted":
            self._disk.run("DELETE FROM holds WHERE stream = ?", entry["stream"])

    def summary(self) -> str:
        shares = [f"{count} by {name}" for name, count in self._by.most_common()]
        if others := self.count - self._by.total():
            shares.append(f"{others} by others")
        return f"{self.count} {'run was' if self.count == 1 else 'runs were'} erased: {', '.join(shares)}."

    def close(self) -> None:
        self._disk.close()

    def _check(self, index: int, stream: str, data: Any, head: Head | None) -> None:
        if not stream.startswith("run:"):
            raise BadEntry(index, f"erases {quoted(stream)}, which is not a run.")
        if head is None or not head.ended:
            raise BadEntry(index, f"erases {quoted(stream)}, which had not ended.")
        # A forged erasure can name any agent, but cannot change who opened the run.
        agents = (f"agent:{name}" for name in (head.opener, _text(data, "agent")) if name)
        for subject in ("portal:all", stream, *agents):
            if hold := self._disk.run("SELECT at FROM holds WHERE subject = ? LIMIT 1", ascii(subject)):
                raise BadEntry(index, f"erases {quoted(stream)} while the legal hold of entry {hold[0]} stood.")


def _text(data: Any, name: str) -> str:
    value = data.get(name) if isinstance(data, dict) else None
    return value if isinstance(value, str) else ""
