"""The tests of a part that need no CEL.

Each is `wary` for a rule that asks or denies: it then matches whatever may be what the rule means. For a rule that
allows, it matches only what surely is.
"""

import posixpath
import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from approvals.domain.policy.conditions import Unsure
from approvals.domain.policy.situations import what_is_unknown
from approvals.domain.policy.tool_patterns import is_glob, names_tool
from approvals.domain.reading import paths, syntax
from approvals.domain.reading.commands import is_usual
from approvals.domain.reading.parts import Access, Command, Path, Place, Sql, Url

PROJECT = "project"
Names = tuple[str, ...]


class CommandTest(NamedTuple):
    command: Names
    flags: Names
    args: Names
    only_flags: Names | None
    only_args: Names | None

    @property
    def programs(self) -> set[str] | None:
        """The only ones that it can fit, each `unversioned`. None if it may fit any."""
        exact, globs = _forms(self.command)
        return None if globs or not exact else set(exact)

    def fits(self, given: Command, wary: bool) -> bool:
        """Raises Unsure if that turns on a word which is not known."""
        exact, globs = _forms(self.command)
        is_unsure = False
        for form in (*exact.get(unversioned(given.program), ()), *globs):
            rest = _rest(form, given, wary)
            if rest is not None and (wary or given.known_args is None) and self._has(form, given, rest, wary):
                return True
            is_unsure |= rest is not None and given.known_args is not None
        if is_unsure:
            raise Unsure(what_is_unknown(given))
        return False

    def _has(self, form: "_Form", given: Command, rest: "_Rest", wary: bool) -> bool:
        if not (rest.is_sure and all(_has_flag(given, flag, wary) for flag in form.flags)):
            return False
        if self.flags and not any(_has_flag(given, flag, wary) for flag in self.flags):
            return False
        # A word that may be a flag's value may also be an arg, and the other way round.
        further = [*rest.args, *(given.values if wary else ())]
        if wary and not all(_any_named([word], further) for word in form.after_flags):
            return False
        if self.args and not _any_named(self.args, [*further, *(word.lower() for word in further if wary)]):
            return False
        flags = [flag for flag in given.flags if not flag[1:].isdigit() and flag not in (*form.letters, "--")]
        only = ((self.only_flags, flags), (self.only_args, rest.args))
        return all(listed is None or all(names_tool(listed, one) for one in some) for listed, some in only)


class _Form(NamedTuple):
    program: str
    written: Names  # all its other words, in order

    @property
    def words(self) -> Names:
        return tuple(takewhile(lambda word: not word.startswith("-"), self.written))

    @property
    def flags(self) -> Names:
        return tuple(word.partition("=")[0] for word in self.written if word.startswith("-"))

    @property
    def letters(self) -> Names:
        """Its flags, and those in their clusters."""
        return (*self.flags, *(f"-{letter}" for flag in self.flags if flag[1:2] != "-" for letter in flag[1:]))

    @property
    def after_flags(self) -> Names:
        later = self.written[len(self.words) :]
        return tuple(filter(None, (word.partition("=")[2] if word.startswith("-") else word for word in later)))


class _Rest(NamedTuple):
    args: Names
    is_sure: bool = True


@lru_cache(maxsize=1024)
def _forms(commands: Names) -> tuple[dict[str, list[_Form]], list[_Form]]:
    """By program, and those whose program is a pattern."""
    exact: dict[str, list[_Form]] = {}
    globs = []
    for program, *words in map(shlex.split, commands):
        form = _Form(program, tuple(words))
        if is_glob(program) and program != "[":
            globs.append(form)
        else:
            exact.setdefault(unversioned(posixpath.basename(program)), []).append(form)
    return exact, globs


def unversioned(program: str) -> str:
    """pip3 is pip."""
    return program.lower().rstrip("0123456789.")


def _rest(form: _Form, given: Command, wary: bool) -> _Rest | None:
    """The args after the form's own words, or None if the command is not of that form."""
    if wary:
        pattern = posixpath.basename(form.program).lower()
        is_program = _any_named([pattern], [given.program.lower(), unversioned(given.program)])
    else:
        is_program = form.program == given.spelt or (is_usual(given.spelt) and fnmatchcase(given.program, form.program))
    if is_program and form.flags and not wary:
        return _after_those_very_words(form, given)
    at = 0
    for wanted in form.words if is_program else ():
        while at < len(given.args) and at != given.known_args:
            word, may_be_value, at = given.args[at], at in given.after_flags, at + 1
            if fnmatchcase(word, wanted) or (wary and is_glob(word) and fnmatchcase(wanted, word)):
                if may_be_value and not wary:
                    return None
                break
            if not (wary and may_be_value):
                return None
        else:
            return _Rest((), is_sure=False) if wary and at == given.known_args else None
    return _Rest(given.args[at:]) if is_program else None


def _after_those_very_words(form: _Form, given: Command) -> _Rest | None:
    """Anywhere else, a flag could be another's value or a script's argument, and a second one could overrule it."""
    count = len(form.written)
    if len(given.words) < count or not all(map(fnmatchcase, given.words, form.written)):
        return None
    if any(word.startswith(form.flags) for word in given.words[count:] if form.after_flags):
        return None
    return _Rest(given.args[sum(at < count for at in given.arg_places) :])


def _has_flag(given: Command, flag: str, wary: bool) -> bool:
    if wary and (same := syntax.SAME_FLAGS.get(given.program)):
        given, flag = replace(given, flags=tuple(same.get(one, one) for one in given.flags)), same.get(flag, flag)
    if flag.startswith("--"):  # most programs take any start of a long flag
        return any(one == flag or (wary and len(one) > 2 and flag.startswith(one)) for one in given.flags)
    if wary and len(flag) > 2 and f"-{flag}" in given.flags:  # Go's programs take either
        return True
    return flag in given.spelt_flags or flag in given.flags or all(f"-{letter}" in given.flags for letter in flag[1:])


class PathTest(Struct, frozen=True, kw_only=True):
    """A directory is absolute, or starts with ~ or with the word `project`."""

    access: tuple[Access, ...] = ()
    within: Names = ()
    outside: Names = ()
    like: Names = ()
    unlike: Names = ()
    recursive: bool | None = None

    def fits(self, given: Path, place: Place, wary: bool) -> bool:
        may_do = (given.access,) if given.access else ("read", "write")
        if self.recursive not in (None, given.recursive) or (self.access and not {*may_do} & {*self.access}):
            return False
        if given.path is None:
            raise Unsure(what_is_unknown(given))
        if self.like and not _is_like(given, self.like, place, maybe=wary):
            return False
        if self.unlike and _is_like(given, self.unlike, place, maybe=not wary):
            return False
        if self.within and not _is_within(given, self.within, place, maybe=wary):
            return False
        if self.outside and _is_within(given, self.outside, place, maybe=not wary):
            return False
        if self.access and not given.access and ("read" if wary else "write") not in self.access:
            raise Unsure("the portal cannot tell whether a file that it names is written")
        return True


def _is_like(given: Path, patterns: Names, place: Place, *, maybe: bool) -> bool:
    """Under either name, or else under both. Some disks ignore letter case."""

    def from_project(path: str) -> str:
        return path[len(place.project) :] if place.project and paths.is_within(path, place.project) else path

    def is_like_any(path: str) -> bool:
        if given.is_glob:
            return any(is_like(path, pattern) for pattern in patterns)
        any_name, longer = _names_and_longer(patterns, maybe)
        inside = from_project(path)
        names = (inside.lower() if maybe else inside).split("/")
        return any(map(any_name.match, names)) or any(is_like(path, pattern) for pattern in longer)

    def is_like(path: str, pattern: str) -> bool:
        if place.home and pattern.startswith("~/"):
            pattern = place.home + pattern[1:]
        if not pattern.startswith("/"):
            path = from_project(path)
        if maybe:
            return paths.is_like(path.lower(), pattern.lower(), is_glob=given.is_glob)
        return paths.is_like(path, pattern, is_glob=False)

    return (any if maybe else all)(map(is_like_any, {given.path or "", given.spelt}))


@lru_cache(maxsize=1024)
def _names_and_longer(patterns: Names, folded: bool) -> tuple[re.Pattern[str], Names]:
    """Most patterns are one name, and one expression tries all of those."""
    names = [translate(pattern.lower() if folded else pattern) for pattern in patterns if "/" not in pattern]
    return re.compile("|".join(names) or "(?!)"), tuple(pattern for pattern in patterns if "/" in pattern)


def _is_within(given: Path, directories: Names, place: Place, *, maybe: bool) -> bool:
    path, fold = given.path or "", str.lower if maybe else str
    if not path.startswith(("/", "~")):
        raise Unsure(what_is_unknown(given))
    for directory in directories:
        first, slash, rest = directory.partition("/")
        root = {PROJECT: place.project, "~": place.home or "~"}.get(first, first)
        if root is None:
            raise Unsure("its run names no project, or one that holds a whole home")
        named = fold(posixpath.normpath(root + slash + rest))
        if paths.is_within(fold(path), named):
            return True
        if maybe and given.is_glob and paths.may_be_within(fold(path), named):
            return True
        if (
            maybe
            and given.recursive
            and paths.may_be_within(fold(path), "/".join(named.split("/")[: path.count("/") + 1]))
        ):
            return True
    if path.startswith("~") and any(directory.startswith("/") for directory in directories):
        raise Unsure(what_is_unknown(given))
    return False


class SqlTest(Struct, frozen=True, kw_only=True):
    """`functions` are those, beyond SQL's own, that an allowed statement may call."""

    kind: Names = ()
    tables: Names = ()
    bounded: bool | None = None
    functions: Names = ()

    def fits(self, given: Sql, wary: bool) -> bool:
        if (self.kind and given.kind not in self.kind) or self.bounded not in (None, given.bounded):
            return False
        if wary:  # a table may be named with its schema or without
            bare = [pattern.rpartition(".")[2] for pattern in self.tables]
            return not self.tables or any(
                _any_named(self.tables if "." in table else bare, _endings(table)) for table in given.tables
            )
        if self.tables and not (given.tables and all(names_tool(self.tables, table) for table in given.tables)):
            return False
        if unlisted := [name for name in given.functions if not names_tool(self.functions, name)]:
            raise Unsure(f"it calls the function {unlisted[0][:100]}, which may have any effect")
        return True


def _endings(table: str) -> list[str]:
    names = table.split(".")
    return [".".join(names[start:]) for start in range(len(names))]


def _any_named(patterns: Iterable[str], names: Iterable[str]) -> bool:
    return any(names_tool(patterns, name) for name in names)


class UrlTest(Struct, frozen=True, kw_only=True):
    scheme: Names = ()
    host: Names = ()
    path: Names = ()

    def fits(self, given: Url) -> bool:
        tests = ((self.scheme, [given.scheme]), (self.host, [given.host]), (self.path, [given.path, f"{given.path}/"]))
        return all(not patterns or _any_named(patterns, names) for patterns, names in tests)
