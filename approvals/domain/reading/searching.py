"""The files that a search or a glob would print without naming them, of those that the call says git does not track."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from approvals.domain.reading import paths
from approvals.domain.reading.parts import Path, Place
from approvals.domain.reading.words import unbraced

_GREPS = ("grep", "egrep", "fgrep")
_PRINT_FILES = {
    *("cat", "head", "tail", "nl", "tac", "rev", "cut", "paste", "column", "fold", "sort", "uniq", "comm", "less"),
    *("more", "od", "xxd", "hexdump", "strings", "base64", "sed", "awk", "gawk", "mawk", "jq", "yq"),
}
_PRINT_NO_LINES = {"-l", "-c", "-q", "--files", "--files-with-matches", "--files-without-match", "--count", "--quiet"}


class Search(NamedTuple):
    """Which files under a directory are read."""

    descends: bool = True
    filters: Sequence[tuple[str, str]] = ()  # grep's flags with their patterns, in order
    globs: Sequence[str] = ()  # as ripgrep has them, where a ! excludes
    skips_ignored: bool = False
    skips_hidden: bool = False

    def reads(self, names: list[str], is_ignored: bool) -> bool:
        """`names` lead from the directory to the file."""
        if self.filters:
            return _passes(self.filters, names)
        for glob in reversed([one for given in self.globs for one in unbraced(given)]):
            if _is_like("/".join(names), glob.removeprefix("!")):
                return not glob.startswith("!")  # which overrules .gitignore
        if not all(glob.startswith("!") for glob in self.globs):
            return False
        is_hidden = any(name.startswith(".") for name in names)
        return not ((self.skips_ignored and is_ignored) or (self.skips_hidden and is_hidden))


def by_command(program: str, flags: Sequence[str], values: Sequence[tuple[str, str]]) -> Search | None:
    """None if it prints no file's text."""
    if program == "diff" or (program == "git" and "--no-index" in flags):
        return None if {"-q", "--brief"} & {*flags} else Search()
    if program not in (*_GREPS, "rg"):
        return Search(descends=False) if program in _PRINT_FILES else None
    if _PRINT_NO_LINES & {*flags}:
        return None
    if program in _GREPS:
        descends = any(flag in ("-r", "-R", "-d") or flag.startswith(("--rec", "--der", "--dir")) for flag in flags)
        return Search(descends, [(flag, value) for flag, value in values if flag.startswith(("--inc", "--exc"))])
    return Search(
        globs=[value for flag, value in values if flag in ("-g", "--glob", "--iglob")],
        skips_ignored=not any(flag.startswith(("-u", "--un", "--no-ignore")) for flag in flags),
        skips_hidden=not {"-u", "-.", "--hidden", "--unrestricted"} & {*flags},
    )


def reached(named: Path, place: Place, search: Search, *, is_listed: bool = False) -> Iterator[Path]:
    """If `named` `is_listed`, its last name stands for files at any depth."""
    if named.path is None:
        return
    wanted = named.path.rstrip("/").split("/")
    for file, is_ignored in place.untracked:
        names = file.split("/")
        if is_listed:
            is_read = any(fnmatchcase(file, glob) for glob in (named.path, "/*/".join(named.path.rsplit("/", 1))))
        elif len(names) == len(wanted):
            is_read = named.is_glob and paths.may_be_within(named.path, file)
        else:
            top, below = "/".join(names[: len(wanted)]) or "/", names[len(wanted) :]
            is_under = paths.may_be_within(named.path, top) if named.is_glob else named.path == top
            is_read = bool(below) and search.descends and is_under and search.reads(below, is_ignored)
        if is_read:
            yield Path(path=file, spelt=file, access="read", recursive=True)


def _passes(filters: Sequence[tuple[str, str]], names: list[str]) -> bool:
    """In grep the last pattern that fits a file decides. If none does, it is read unless the first one includes."""
    *directories, name = names
    if any(fnmatchcase(one, glob) for flag, glob in filters if flag == "--exclude-dir" for one in directories):
        return False
    of_files = [(flag != "--exclude", glob) for flag, glob in filters if flag == "--exclude" or flag[:5] == "--inc"]
    fitting = [includes for includes, glob in of_files if fnmatchcase(name, glob)]
    return fitting[-1] if fitting else not (of_files and of_files[0][0])


def _is_like(path: str, glob: str) -> bool:
    return fnmatchcase(path, glob) or paths.is_like(path, glob.replace("**/", ""), is_glob=False)
