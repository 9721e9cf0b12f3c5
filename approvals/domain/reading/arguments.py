"""Which of a tool's arguments are read, and as what."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from approvals.domain.reading import paths, shell, urls
from approvals.domain.reading.parts import MOST_PARTS, Access, Part, Place, Unknowable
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
    """`detail` is a dialect or an access. `usual` stands in for the argument if the call leaves it out."""

    name: str
    kind: str
    detail: str | None = None
    usual: str | None = None


def _files(access: Access, *names: str) -> tuple[Reading, ...]:
    return tuple(Reading(name, "path", access) for name in names)


_SHELL = (Reading("command", "shell"),)
_SEARCH = (Reading("path", "path", "read", "."), Reading("glob", "glob"))
_LISTING = Reading("dir_path", "path", "read", ".")
BUILT_IN: dict[str, tuple[Reading, ...]] = {
    # Claude Code. Codex calls its shell Bash too.
    **dict.fromkeys(["Bash", "Monitor"], _SHELL),
    "PowerShell": (Reading("command", "PowerShell"),),
    "Read": _files("read", "file_path"),
    **dict.fromkeys(["Write", "Edit", "MultiEdit"], _files("write", "file_path")),
    "NotebookEdit": _files("write", "notebook_path"),
    "Grep": _SEARCH,
    "Glob": (_SEARCH[0], Reading("pattern", "glob")),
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
    **dict.fromkeys(["grep_search", "search_file_content"], (_LISTING, Reading("include_pattern", "glob"))),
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
                read = (_remembered if len(text) <= shell.LONGEST else _read)(reading, text, place)
                found += read if text is given else (replace(part, start=0, end=0) for part in read)
            elif reading.kind != "text":
                found.append(Part(argument=reading.name, unknowable=f"its argument {reading.name} is not text"))
            if len(found) > MOST_PARTS:
                return [Part(argument=reading.name, unknowable=f"it has over {MOST_PARTS} parts")]
    return found


def _read(reading: Reading, text: str, place: Place) -> tuple[Part, ...]:
    try:
        found = list(_parts(reading, text, place))
    except Unknowable as why:
        found = [Part(text=text, end=len(text), unknowable=str(why))]
    return tuple(replace(part, argument=reading.name) for part in found)


# A call is read before the write lock is taken, and found here when it is judged.
_remembered = lru_cache(maxsize=256)(_read)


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
