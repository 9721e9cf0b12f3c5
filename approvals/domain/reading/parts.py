"""The parts of a call. A condition reads each kind's facts under its name in lower case."""

from typing import Literal

from msgspec import Struct

Access = Literal["read", "write", "delete"]
MOST_PARTS = 500


class Unknowable(Exception):
    """What this would do cannot be known before it runs. The message finishes a sentence that says so."""


class Place(Struct, frozen=True, kw_only=True):
    """Where a call would run, as its agent claims."""

    directory: str | None = None
    project: str | None = None
    home: str | None = None
    links: tuple[tuple[str, str], ...] = ()
    untracked: tuple[tuple[str, bool], ...] = ()  # files, each with whether git ignores it


class Command(Struct, frozen=True, kw_only=True):
    """`args` are its words that are neither flags nor known to be a flag's value."""

    program: str
    spelt: str  # with any directory
    args: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    words: tuple[str, ...] = ()  # all that follow the program, in order
    arg_places: tuple[int, ...] = ()  # of each arg among those
    values: tuple[str, ...] = ()  # of its flags
    spelt_flags: tuple[str, ...] = ()  # with clusters whole
    writes: tuple[str, ...] = ()
    after_flags: frozenset[int] = frozenset()  # the args that follow a flag which may take a value
    known_args: int | None = None  # if a word is not known until it runs: how many args come before it


class Path(Struct, frozen=True, kw_only=True):
    """`path` is None if it is not known until it runs. With no `access`, a command names it and may do anything."""

    path: str | None
    spelt: str = ""  # made absolute and normal too, but with no link followed
    access: Access | None
    recursive: bool = False
    is_glob: bool = False


class Sql(Struct, frozen=True, kw_only=True):
    kind: str
    tables: tuple[str, ...]
    bounded: bool
    functions: tuple[str, ...]  # that SQL itself does not define, and that may have any effect


class Url(Struct, frozen=True, kw_only=True):
    scheme: str
    host: str
    port: int | None
    path: str


class Variable(Struct, frozen=True, kw_only=True):
    name: str
    is_set: bool


Facts = Command | Path | Sql | Url | Variable


class Part(Struct, frozen=True, kw_only=True):
    """`start` and `end` count characters of the argument.

    One that `is_aside`, such as a wrapper or a file that a command names, meets the rules but needs none to allow it.
    """

    facts: Facts | None = None
    text: str = ""
    argument: str = ""
    start: int = 0
    end: int = 0
    is_aside: bool = False
    repeats: bool = False  # as in a loop
    unknowable: str | None = None
