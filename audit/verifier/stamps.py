"""RFC 3161 time stamps on earlier checkpoints, against the times that the entries give for themselves.

A rewritten log can be stamped only from today on, or not at all. So an entry's first stamp must follow it closely.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography import x509

from audit.verifier import merkle
from audit.verifier.faults import BadEntry, Fault
from audit.verifier.heads import Scratch
from audit.verifier.notes import Checkpoint, claimed, unbase64
from audit.verifier.reading import Lines, opened

USUAL_HOURS = 24
_CLOCKS_DIFFER = timedelta(minutes=5)


class Stamps:
    """With no `authority`, which is a file of certificates, the stamps are only counted."""

    def __init__(self, authority: str | None = None, hours: int | None = None, since: datetime | None = None) -> None:
        if authority is None and (hours or since):
            raise Fault("--stamped-within and --stamped-since need --authority.")
        self.roots = [] if authority is None else _certificates(authority)
        self.since = since  # the entries before the first of this time need no stamp
        self._within = timedelta(hours=hours or USUAL_HOURS)
        self._count = self._size = 0
        self._begun = False
        self._longest = timedelta()
        self._disk = Scratch("CREATE TABLE times (at INTEGER PRIMARY KEY, time)")

    def note(self, index: int, entry: dict[str, Any]) -> None:
        if self.roots:
            time = datetime.fromisoformat(entry["time"])
            self._begun = self._begun or self.since is None or time >= self.since
            if self._begun:
                self._disk.run("INSERT INTO times VALUES (?, ?)", index, time.isoformat(timespec="microseconds"))

    def read(self, lines: Lines, signed: Checkpoint, after: str) -> None:
        """They are the rest of the file."""
        while line := lines.read_more("stamp", after):
            self.add(line, signed, f"The time stamp on line {lines.number}")

    def add(self, line: dict[str, Any], signed: Checkpoint, what: str) -> None:
        match line:
            case {"stamp": str(stamp), "checkpoint": str(note), "proof": list(proof)} if len(line) == 3:
                stamped, hashes = claimed(note, what), [unbase64(text) or b"" for text in proof]
            case _:
                raise Fault(f"{what} must hold stamp, checkpoint and proof, and no more.")
        if stamped.size <= self._size:
            raise Fault(f"{what} is out of order.")
        if not merkle.extends(signed.root, signed.size, stamped.root, stamped.size, hashes):
            raise Fault(f"{what} is for other entries than this log's first {stamped.size}: the log was rewritten.")
        if self.roots:
            self._compare(stamped.size, self._time_of(stamp, note, what))
        self._count, self._size = self._count + 1, stamped.size

    def finish(self) -> list[str]:
        """Sentences on what the stamps proved."""
        if not self.roots:
            return [f"{self._count} time stamps were not checked. --authority checks them."] if self._count else []
        if not self._count:
            raise Fault("No time stamp covers these entries, so nothing shows when they were written.")
        said = [f"{self._count} time stamps hold. No entry waited longer than {_span(self._longest)} for its first."]
        if self.since:
            said.append(f"No stamp was asked of the entries before {_when(self.since)}.")
        if rest := self._earliest_and_latest(2**63 - 1):
            (index, first), (_, last) = rest
            if last - first > self._within:
                raise BadEntry(index, f"is dated {_when(first)} and has no time stamp, though the log goes on to "
                               f"{_when(last)}. Stamps were removed, or the portal got none.")  # fmt: skip
            said.append(f"The entries from {_when(first)} on have no stamp yet, so nothing proves their times.")
        return said

    def close(self) -> None:
        self._disk.close()

    def _time_of(self, stamp: str, note: str, what: str) -> datetime:
        import rfc3161_client  # here, so that all else needs only `cryptography`

        try:
            answer = rfc3161_client.decode_timestamp_response(unbase64(stamp) or b"")
            rfc3161_client.VerifierBuilder(roots=self.roots).build().verify_message(answer, note.encode())
            return answer.tst_info.gen_time
        except (rfc3161_client.VerificationError, ValueError) as error:
            why = " ".join(ascii(str(error))[1:-1].split())[:300]
            raise Fault(f"{what} was changed, or is not from the authority that you gave: {why}") from None

    def _compare(self, size: int, stamped_at: datetime) -> None:
        if found := self._earliest_and_latest(size):
            (early, first), (late, last) = found
            if last > stamped_at + _CLOCKS_DIFFER:
                raise BadEntry(late, f"is dated {_when(last)}, yet was stamped before that, at {_when(stamped_at)}.")
            if stamped_at - first > self._within:
                raise BadEntry(
                    early,
                    f"is dated {_when(first)}, and was first stamped {_span(stamped_at - first)} later, at "
                    f"{_when(stamped_at)}. It may have been backdated. If you know that stamping began late, or "
                    "that the authority was down, give --stamped-since or --stamped-within.",
                )
            self._longest = max(self._longest, stamped_at - first)

    def _earliest_and_latest(self, size: int) -> list[tuple[int, datetime]]:
        """Of the entries before `size` that no stamp has covered yet."""
        query = "SELECT at, {}(time) FROM times WHERE at >= ? AND at < ?"
        rows = (self._disk.run(query.format(which), self._size, size) for which in ("min", "max"))
        return [(index, datetime.fromisoformat(time)) for index, time in rows if time]


def _certificates(path: str) -> list[x509.Certificate]:
    with opened(path) as file:
        try:
            return x509.load_pem_x509_certificates(file.read(2**22).encode(errors="replace"))
        except ValueError:
            raise Fault(f"{path} must hold the authority's root certificate, in PEM.") from None


def _when(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _span(span: timedelta) -> str:
    return str(timedelta(seconds=round(span.total_seconds())))
