"""Which of a tool's arguments are read, and as what."""

import posixpath
import re
import shlex
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from approvals.domain.reading import paths, searching, shell, urls
from approvals.domain.reading.parts import MOST_PARTS, Access, Part, Path, Place, Unknowable
from approvals.domain.reading.words import unbraced

KINDS = ("shell", "path", "sql", "url", "text")
_PATCH_LINE = re.compile(r"^[^\S\n]*\*\*\* (Add File|Update File|Delete File|Move to):(.*)$", re.MULTILINE)


class Argument(Struct, frozen=True, kw_only=True):
    """One of `KINDS` names the argument. `text` is not read at all, and so turns off what is built in."""

    tool: str
    shell: str | None = None
    path: str | None = None
    sql: str | None = None
    url: str | None = None
    text: str | None = None
    dialect: str | None = None
    access: Access | None = None


class Reading(Struct, frozen=True):
    """`detail` is a dialect or an access. `usual` stands in for the argument if the call leaves it out.

    A directory whose files are searched has `narrowed_by`: the argument that may hold a glob for them.
    """

    name: str
    kind: str
    detail: str | None = None
    usual: str | None = None
    narrowed_by: str | None = None


class Unparsed(NamedTuple):
    reading: Reading
    text: str
    place: Place


@dataclass
class Parsing:
    """For work under a lock, which must not wait for a parser."""

    ready: dict[Unparsed, tuple[Part, ...]] = field(default_factory=dict)
    put_off: set[Unparsed] = field(default_factory=set)

    @contextmanager
    def forbidden(self) -> Iterator[None]:
        """Inside, shell and SQL that have not been parsed yet are `put_off`, and count as unknowable."""
        _thread.parsing = self
        try:
            yield
        finally:
            _thread.parsing = None

    def catch_up(self) -> None:
        self.ready |= {unparsed: _remembered(*unparsed) for unparsed in self.put_off}
        self.put_off.clear()


class _NotNow(Exception):
    """An exception, because the cache keeps none."""


class _Thread(threading.local):
    parsing: Parsing | None = None


_thread = _Thread()


def _files(access: Access, *names: str) -> tuple[Reading, ...]:
    return tuple(Reading(name, "path", access) for name in names)


def _search(directory: Reading, glob: str) -> tuple[Reading, ...]:
    return replace(directory, narrowed_by=glob), Reading(glob, "glob")


_SHELL = (Reading("command", "shell"),)
_UNDER, _LISTING = Reading("path", "path", "read", "."), Reading("dir_path", "path", "read", ".")
BUILT_IN: dict[str, tuple[Reading, ...]] = {
    # Claude Code. Codex calls its shell Bash too.
    **dict.fromkeys(["Bash", "Monitor"], _SHELL),
    "PowerShell": (Reading("command", "PowerShell"),),
    "Read": _files("read", "file_path"),
    **dict.fromkeys(["Write", "Edit", "MultiEdit"], _files("write", "file_path")),
    "NotebookEdit": _files("write", "notebook_path"),
    "Grep": _search(_UNDER, "glob"),
    "Glob": (_UNDER, Reading("pattern", "glob")),
    "WebFetch": (Reading("url", "url"),),
    # Codex
    "apply_patch": (Reading("command", "patch"),),
    "view_image": _files("read", "path"),
    # Gemini CLI
    "run_shell_command": _SHELL,
    "read_file": _files("read", "file_path"),
    **dict.fromkeys(["write_file", "replace"], _files("write", "file_path")),
    "list_directory": (_LISTING,),
    "glob": (_LISTING, Reading("pattern", "glob")),
    **dict.fromkeys(["grep_search", "search_file_content"], _search(_LISTING, "include_pattern")),
    "read_many_files": (Reading("include", "glob", usual="*"),),
}


def reading_of(argument: Argument) -> Reading:
    kind = next(kind for kind in KINDS if getattr(argument, kind))
    return Reading(getattr(argument, kind), kind, argument.dialect or argument.access)


def parts_of(readings: Sequence[Reading], args: dict[str, Any], place: Place) -> list[Part]:
    found: list[Part] = []
    for reading in readings:
        given = args.get(reading.name)
        if given is None and not (reading.usual and place.directory):
            continue
        if reading.kind == "shell" and isinstance(given, list) and all(isinstance(word, str) for word in given):
            given = [shlex.join(given)]  # a program with its words
        for text in (given if isinstance(given, list) else [reading.usual if given is None else given])[
            : MOST_PARTS + 1
        ]:
            if isinstance(text, str):
                read = _parsed(reading, text, place)
                if reading.narrowed_by:
                    read += tuple(_searched(read[0], args.get(reading.narrowed_by), place))
                found += read if text is given else (replace(part, start=0, end=0) for part in read)
            elif reading.kind != "text":
                found.append(Part(argument=reading.name, unknowable=f"its argument {reading.name} is not text"))
            if len(found) > MOST_PARTS:
                return [Part(argument=reading.name, unknowable=f"it has over {MOST_PARTS} parts")]
    return found


def _searched(directory: Part, glob: Any, place: Place) -> Iterator[Part]:
    """These tools run ripgrep or git, and so leave out what git ignores."""
    search = searching.Search(globs=glob.split() if isinstance(glob, str) else (), skips_ignored=True)
    for file in searching.reached(directory.facts, place, search) if isinstance(directory.facts, Path) else ():
        yield replace(directory, facts=file, is_aside=True)


def _parsed(reading: Reading, text: str, place: Place) -> tuple[Part, ...]:
    if len(text) > shell.LONGEST:
        return _read(reading, text, place)
    parsing, unparsed = _thread.parsing, Unparsed(reading, text, place)
    if parsing and unparsed in parsing.ready:
        return parsing.ready[unparsed]
    try:
        return _remembered(*unparsed)
    except _NotNow:
        assert parsing
        parsing.put_off.add(unparsed)
        return (Part(argument=reading.name, text=text, unknowable="it has not been parsed"),)


@lru_cache(maxsize=256)
def _remembered(reading: Reading, text: str, place: Place) -> tuple[Part, ...]:
    if reading.kind in ("shell", "sql") and _thread.parsing:
        raise _NotNow
    return _read(reading, text, place)


def _read(reading: Reading, text: str, place: Place) -> tuple[Part, ...]:
    try:
        found = list(_parts(reading, text, place))
    except Unknowable as why:
        found = [Part(text=text, end=len(text), unknowable=str(why))]
    return tuple(replace(part, argument=reading.name) for part in found)


def _parts(reading: Reading, text: str, place: Place) -> Iterator[Part]:
    whole = Part(text=text, end=len(text))
    access: Any = reading.detail
    match reading.kind:
        case "shell":
            yield from shell.parts(text, place)
        case "sql":
            from approvals.domain.reading import sql  # which is slow to import

            yield from sql.parts(text, reading.detail or "")
        case "path":
            yield replace(whole, facts=paths.read(text, place, access), text=posixpath.normpath(text))
        case "glob":
            yield from (replace(whole, facts=paths.read(one, place, "read", is_glob=True)) for one in unbraced(text))
        case "url":
            yield replace(whole, facts=urls.read(text))
        case "patch":
            if not (lines := list(_PATCH_LINE.finditer(text))):
                raise Unknowable("it is not a patch that names its files")
            for line in lines:
                path = paths.read(line[2].strip(), place, "delete" if line[1] == "Delete File" else "write")
                yield Part(facts=path, text=line[0], start=line.start(), end=line.end())
        case "PowerShell":
            raise Unknowable("the portal does not read PowerShell")
