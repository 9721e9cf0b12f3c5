"""POSIX paths, made absolute and normal with no look at a disk, and patterns for them."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache

from approvals.domain.reading.parts import Access, Path, Place

_HOLDS_A_HOME = re.compile(r"/|/root|/(home|Users)(/[^/]+)?")
_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\|.*\.\.\\")
_WILDCARD = re.compile(r"\[[^]]+\]|.", re.DOTALL)
LONGEST, _LONGEST_GLOB, _DEEPEST = 4096, 300, 40


def read(text: str, place: Place, access: Access | None, *, recursive: bool = False, is_glob: bool = False) -> Path:
    """One that starts with ~ stays so if the home is not known, and a relative one if the directory is not."""
    is_too_long = len(text) > (_LONGEST_GLOB if is_glob else LONGEST) or text.count("/") > _DEEPEST
    dotted = (name for name in text.split("/") if is_glob and name[:1] == "." and name != "..")
    if is_too_long or any(_may_be("..", name) for name in dotted) or "\x00" in text or _WINDOWS.match(text):
        return Path(path=None, access=access)
    if place.home and text.partition("/")[0] == "~":
        text = place.home + text[1:]
    elif place.directory and not text.startswith("~"):
        text = posixpath.join(place.directory, text)
    return Path(path=_followed(text, place), spelt=_normal(text), access=access, recursive=recursive, is_glob=is_glob)


def project_of(given: str | None, home: str | None) -> str | None:
    """A directory that holds someone's whole home is no project."""
    project = _normal(given) if given else None
    return None if not project or _HOLDS_A_HOME.fullmatch(project) or is_within(home or "", project) else project


def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def may_be_within(glob: str, directory: str) -> bool:
    names, wanted = glob.split("/"), directory.rstrip("/").split("/")
    for name, want in zip(names, wanted, strict=False):
        if name == "**":
            return True
        if name != want and not (fnmatchcase(want, name) and (name[:1] == "." or want[:1] != ".")):
            return False
    return len(names) >= len(wanted)


def is_like(path: str, pattern: str, *, is_glob: bool) -> bool:
    """As in .gitignore: unless it starts with /, the pattern names a file or a directory at any depth."""
    names, wanted = path.split("/"), pattern.rstrip("/").split("/")
    same = _may_be if is_glob else lambda want, name: fnmatchcase(name, want)
    last = len(names) - len(wanted)
    starts = range(min(last, 0) + 1 if pattern.startswith("/") else last + 1)
    return any(all(map(same, wanted, names[start:])) for start in starts)


def _normal(text: str) -> str:
    if text.startswith("~"):  # or ~/.. would vanish
        first, _, rest = text.partition("/")
        return f"{first}/{posixpath.normpath(rest.lstrip('/'))}".removesuffix("/.")
    return posixpath.normpath(re.sub("^/+", "/", text))


def _followed(text: str, place: Place) -> str:
    """Name by name, since .. after a link is the parent of where the link leads."""
    if not (place.links and text.startswith("/")):
        return _normal(text)
    links, reached = dict(place.links), "/"
    for name in text.split("/"):
        reached = _normal(posixpath.join(reached, name))
        reached = _normal(links.get(reached, reached))
    return reached


@lru_cache(maxsize=4096)
def _may_be(pattern: str, glob: str) -> bool:
    """Whether a shell's glob may name what the pattern does. `*.py` is not taken to seek `id_*`, though it could."""
    if pattern.startswith("."):
        return glob.startswith(".") and (_overlap(pattern, glob) if "*" in pattern else fnmatchcase(pattern, glob))
    example = pattern.replace("*", "x")
    return fnmatchcase(glob, pattern) or (bool(glob.strip("*")) and fnmatchcase(example, glob))


def _overlap(one: str, other: str) -> bool:
    left, right = ([sign if len(sign) == 1 else "?" for sign in _WILDCARD.findall(text)] for text in (one, other))
    reached = {(0, 0)}
    for i, a in enumerate([*left, ""]):
        for j, b in enumerate([*right, ""]):
            if (i, j) not in reached:
                continue
            if "*" in (a, b):
                reached |= {(i + 1, j), (i, j + 1)}
            elif a and b and (a == b or "?" in (a, b)):
                reached.add((i + 1, j + 1))
    return (len(left), len(right)) in reached
