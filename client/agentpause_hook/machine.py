"""What the portal cannot see for itself: where a call is, where its links lead, and what the developer declined."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from agentpause_hook import Problem, untracked

_LONGEST_PATH, _LONGEST_COMMAND, _MOST_DIRECTORIES = 4096, 200_000, 100
_TRANSCRIPT_BYTES = 8_000_000
_PATCHED = re.compile(r"^[ \t]*\*\*\* (?:\w+ File|Move to): (.+)", re.MULTILINE)
_HOME = re.compile(r"\A(~|\$HOME|\$\{HOME\})(?=/|\Z)")


def describe(host: str, event: dict[str, Any], before_call: bool) -> dict[str, Any]:
    home = os.path.realpath(Path.home())
    # Claude's hooks follow its shell's `cd`. The others' run where the session started.
    start = (os.environ.get("CLAUDE_PROJECT_DIR") if host == "claude" else None) or "."
    found: dict[str, Any] = {"host": host, "home": home, "project": _project(Path(start).resolve(), Path(home))}
    if before_call:
        tool, args = event["tool_name"], event["tool_input"]
        inside = args.get("dir_path") if tool == "run_shell_command" else None
        found["directory"] = os.path.realpath(Path(event["cwd"], inside or ""))
        found["links"] = links(tool, args, found["directory"])
        found["untracked"] = untracked.near(tool, args, found["project"])
    elif host == "claude" and event["hook_event_name"] in ("UserPromptSubmit", "Stop", "SessionEnd"):
        found["declined"] = _declined(Path(event.get("transcript_path") or ""))
    return found


def _project(start: Path, home: Path) -> str:
    """The top of the repository. One that holds the home, as for dotfiles, is not what the session works on."""
    above = (folder for folder in (start, *start.parents) if not home.is_relative_to(folder))
    return str(next((folder for folder in above if (folder / ".git").exists()), start))


def links(tool: str, args: dict[str, Any], directory: str) -> dict[str, str]:
    """Each link that something in the call might pass through, and its target. The portal knows which are paths."""
    command = args.get("command")
    if not isinstance(command, str):
        words = []
    elif tool == "apply_patch":
        words = [name.strip() for name in _PATCHED.findall(command)]
    elif len(command) > _LONGEST_COMMAND:
        raise Problem(f"The command has more than {_LONGEST_COMMAND:,} characters.")
    else:
        words = _words(command)
    words += _texts(args)
    words = [_HOME.sub(lambda _: str(Path.home()), w) for w in words if len(w) < _LONGEST_PATH and "\0" not in w]

    found: dict[str, str] = {}
    directories = {directory}
    for before, word in pairwise(words):
        if before in ("cd", "pushd", "-C"):
            directories |= set(filter(os.path.isdir, (_follow(start, word, found) for start in directories)))
        if len(directories) > _MOST_DIRECTORIES:
            raise Problem(f"The command may go into more than {_MOST_DIRECTORIES} directories.")
    for start, word in product(directories, set(words)):
        _follow(start, word, found)
        if ".." in word:  # some tools drop `link/..` before the system sees it
            _follow(start, os.path.normpath(word), found)
    return found


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)


def _words(command: str) -> list[str]:
    """As a shell splits it, and again at every sign, for what is inside quotes and after `--option=`."""
    lexer, words = shlex.shlex(command, posix=True, punctuation_chars=True), []
    lexer.whitespace_split, lexer.commenters = True, ""
    with contextlib.suppress(ValueError):  # such as an apostrophe in a here-document
        for word in lexer:
            words.append(word)
    return words + re.findall(r"""[^\s'"`;|&<>()=]+""", command)


def _follow(start: str, path: str, found: dict[str, str]) -> str:
    """Where the path leads from a real directory. The links on the way are added to `found`."""
    here = "/" if path.startswith("/") else start
    for name in path.split("/"):
        here = os.path.normpath(f"{here.rstrip('/')}/{name}")
        # /dev/stderr and the like lead somewhere else in each process. pathlib would raise for a long word.
        if not here.startswith(("/dev/std", "/dev/fd", "/proc/")) and os.path.islink(here):  # noqa: PTH114
            found[here] = os.path.realpath(here)
            here = found[here]
    return here


def _declined(transcript: Path) -> list[str]:
    """Claude has no event for a call that the developer declines at its prompt, but its transcript records it."""
    try:
        with transcript.open("rb") as file:
            file.seek(max(0, transcript.stat().st_size - _TRANSCRIPT_BYTES))
            lines = [line for line in file if b'"toolDenialBeforeRun":true' in line]
    except OSError:
        return []
    by_person = b"".join(line for line in lines if b'"toolDenialByPerson":true' in line)
    return [found.decode() for found in re.findall(rb'"tool_use_id":"([\w.:-]{1,200})"', by_person)[-100:]]
