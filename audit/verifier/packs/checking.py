"""A pack against its proofs: a ZIP file, or the folder into which one was unpacked."""

import csv
import io
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from audit.verifier import exports
from audit.verifier.faults import Fault, quoted
from audit.verifier.packs import PROOFS
from audit.verifier.packs.cells import visible
from audit.verifier.packs.period import Period
from audit.verifier.packs.report import Report, filled
from audit.verifier.progress import Progress
from audit.verifier.reading import Lines, as_text
from audit.verifier.trust import Trust

Files = dict[str, Callable[[], IO[Any]]]
_LONGEST_LINE = 2**23


def in_folder(folder: Path) -> Files:
    """Hidden files are the system's own."""
    return {path.name: partial(path.open, "rb") for path in folder.iterdir() if not path.name.startswith(".")}


@contextmanager
def in_zip(file: io.BufferedReader) -> Iterator[Files]:
    try:
        with tempfile.TemporaryFile() as copy:
            if not file.seekable():
                shutil.copyfileobj(file, copy)
            with zipfile.ZipFile(file if file.seekable() else copy) as packed:
                if len(set(names := packed.namelist())) < len(names):
                    raise Fault("The pack has two files of one name.")
                yield {name: partial(packed.open, name) for name in names}
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeError) as error:
        raise Fault(f"The pack is damaged or cut short: {quoted(str(error))}.") from None


def check(
    files: Files, trust: Trust, progress: Progress, sample: int | None, seed: str | None
) -> tuple[list[str], list[str]]:
    """Returns what was proved, and the sample, if one is asked for."""
    with _opened(files, PROOFS) as file:
        lines = Lines(as_text(file), partial(progress, "lines"))
        with closing(Period(lines.read() or {})) as period:
            chosen = period.selection
            trust.stamps.since = max(chosen.since, trust.stamps.since or chosen.since)
            note = exports.check(lines.read(), lines, partial(_take, period, lines), period.finish, trust)
            report, unchecked = Report(period, note, progress), files.keys() - {PROOFS}
            for name, expected in report.files():
                with _opened(files, name) as found:
                    _compare(name, found, expected)
                unchecked.remove(name)
            if unchecked:
                raise Fault(f"The pack has a file that nothing vouches for: {quoted(min(unchecked))}.")
            actions = "the 1 action" if report.actions == 1 else f"all {report.actions} actions"
            said = [
                f"The pack's report is what the {note.split()[1]} entries that {trust.keys.signer(note)} signed say.",
                f"It has {actions} of {visible(', '.join(chosen.agents)) or 'every agent'} from "
                f"{chosen.since.isoformat(' ')} up to {chosen.until.isoformat(' ')}.",
            ]
            if period.masked:
                said.append(f"The report masks credentials in {period.masked} entries. {PROOFS} has them unmasked.")
            drawn = []
            for number, row in enumerate(period.sample(sample or 0, seed or ""), 1):
                facts = (f"  {name}: {visible(text)}" for name, text in filled(row))
                drawn += ["", f"Sampled action {number}", *facts]
            return said, drawn


def _opened(files: Files, name: str) -> IO[bytes]:
    if name not in files:
        raise Fault(f"The pack lacks {name}.")
    return files[name]()


def _take(period: Period, lines: Lines, line: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
    hide = line.pop("hide", [])
    if not isinstance(hide, list) or not all(text and isinstance(text, str) for text in hide):
        raise lines.fault("has a hide that is not a list of texts.")
    return period.add(*lines.entry(line), hide)


def _compare(name: str, file: IO[bytes], expected: Iterator[bytes]) -> None:
    head = b""
    for number, line in enumerate(expected, 1):
        head = head or line
        if (found := file.readline(_LONGEST_LINE)) == line:
            continue
        if found == next(expected, b""):
            raise Fault(f"{name} lacks a row at line {number}: {_shown(line)}")
        if file.readline(_LONGEST_LINE) == line:
            raise Fault(f"{name} has a row at line {number} that the entries do not give: {_shown(found)}")
        raise Fault(f"{name}, line {number}, {_difference(name, head, found, line)}")
    if found := file.readline(_LONGEST_LINE):
        raise Fault(f"{name} ends with a row that the entries do not give: {_shown(found)}")


def _difference(name: str, head: bytes, found: bytes, line: bytes) -> str:
    if name.endswith(".csv") and len(found) < csv.field_size_limit() and b"\r" not in found[:-2]:
        columns, has, should = (next(csv.reader([_text(text)]), []) for text in (head, found, line))
        for column, one, other in zip(columns, has, should, strict=False):
            if one != other:
                return f"in {column}, {_contrast(one, other)}"
    if found.rstrip() == line.rstrip():
        return "has another line ending. Check the pack as it came, and not a copy that a program has saved."
    return _contrast(_text(found), _text(line))


def _contrast(has: str, should: str) -> str:
    same = next((at for at, pair in enumerate(zip(has, should, strict=False)) if pair[0] != pair[1]), len(has))
    start = max(min(same, len(should)) - 60, 0)
    return f"has {quoted(has[start:])} where the entries give {quoted(should[start:])}."


def _text(line: bytes) -> str:
    return line.decode("utf-8-sig", "replace").rstrip("\r\n")


def _shown(line: bytes) -> str:
    return visible(_text(line), 300)
