"""The files that may hold credentials and that git does not track. A search would print them without naming them."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator
from typing import Any

_SEARCH_TOOLS = ("Grep", "grep_search", "search_file_content")
_MAY_SEARCH = re.compile(r"grep|rg|find|diff|[*?[]")
# Broad on purpose: the policy says which of them count.
_SUSPECT = re.compile(r"(?i)(^|/)(\.|id_)|secret|credential|token|passw|\.(env|pem|key|p12|pfx|jks|tf\w+)\b")
_MADE_BY_TOOLS = re.compile(r"node_modules|__pycache__|\.git|\.?venv|\.tox|\.\w+_cache")
_MOST, _LONGEST, _ENOUGH_NAMES = 200, 255, 200


def near(tool: str, args: dict[str, Any], project: str) -> dict[str, bool]:
    """Their absolute paths, each with whether git ignores it. Only a call that may search costs the look."""
    if tool not in _SEARCH_TOOLS and not _MAY_SEARCH.search(str(args.get("command", ""))):
        return {}
    listed = _git(project, "ls-files", "-z", "--others", "--directory")
    found = (file for entry in ([""] if listed is None else listed) for file in _files(project, entry))
    files = sorted(filter(_SUSPECT.search, found), key=lambda file: (file.count("/"), file))[:_MOST]
    ignored = set(_git(project, "check-ignore", "-z", "--stdin", given=files) or ()) if files else ()
    paths = {f"{project}/{file}": file in ignored for file in files}
    return {path: is_ignored for path, is_ignored in paths.items() if len(path) <= _LONGEST and path.isprintable()}


def _files(project: str, entry: str) -> Iterator[str]:
    """Git names a wholly untracked directory alone. It is read level by level, until it proves to be large."""
    if entry and not entry.endswith("/"):
        yield entry
        return
    level, seen = [entry], 0
    while level and seen < _ENOUGH_NAMES:
        directories, level = level, []
        for directory in directories:
            if _MADE_BY_TOOLS.fullmatch(directory.rstrip("/").rpartition("/")[2]):
                continue
            with contextlib.suppress(OSError), os.scandir(f"{project}/{directory}") as members:
                for member in members:
                    seen += 1
                    if member.is_dir(follow_symlinks=False):
                        level.append(f"{directory}{member.name}/")
                    else:
                        yield directory + member.name


def _git(project: str, *words: str, given: list[str] | None = None) -> list[str] | None:
    """None if this is no repository, or there is no git. A repository's settings could name a monitor to run."""
    command = ["git", "-c", "core.fsmonitor=false", "-C", project, *words]
    try:
        done = subprocess.run(command, input=os.fsencode("\0".join(given or ())), capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return [*filter(None, os.fsdecode(done.stdout).split("\0"))]
