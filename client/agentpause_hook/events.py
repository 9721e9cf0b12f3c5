"""One event, from the host to the portal and back. Whatever goes wrong before a call, the call is denied."""

import contextlib
import hashlib
import json
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from agentpause_hook import Problem, machine, portal

T = TypeVar("T")
BEFORE_CALL = ("PreToolUse", "BeforeTool")
SECONDS, SECONDS_OBSERVED = 10, 2
_BLOCK = 2  # the exit status that every host takes for a denial, with standard error as the reason
_LARGE = 1_000_000


def run(host: str, url: str | None, wait: int) -> NoReturn:
    before_call, status = True, 0
    try:
        text = _within(SECONDS, sys.stdin.buffer.read)
        event = json.loads(text)
        before_call = event["hook_event_name"] in BEFORE_CALL
        if len(text) > _LARGE and "tool_response" in event:
            event["tool_response"] = "Too large to report."
        print(json.dumps(_answer(host, event, portal.find(url), wait)))
    except Exception as error:
        why = error if isinstance(error, Problem) else f"The hook failed: {error!r}"
        if before_call:
            status = _BLOCK
            print(f"agentpause: Not run. Tell the user, and try no other way. {why}", file=sys.stderr)
        else:
            print(json.dumps({"systemMessage": f"agentpause: {why}"}))
    sys.stdout.flush()
    os._exit(status)  # a thread may still be waiting


def _answer(host: str, event: dict[str, Any], where: portal.Portal, wait: int) -> Any:
    before_call = event["hook_event_name"] in BEFORE_CALL
    observed, stopped = _mark("observed", *where), _mark("stopped", where.url, event["session_id"])
    if host == "gemini":
        event["tool_use_id"] = os.urandom(12).hex()  # it has none, and the portal must know this call when asked again
    headers = {
        "Agentpause-Defer": os.environ.get("AGENTPAUSE_DEFER", ""),
        "Claude-Entrypoint": os.environ.get("CLAUDE_CODE_ENTRYPOINT", ""),
    }

    def ask(seconds: int) -> tuple[str | None, Any]:
        event["agentpause"] = machine.describe(host, event, before_call)
        told, answer = where.send(f"hook?wait={seconds}", event, timeout=seconds + SECONDS, **headers)
        mode, call = told["Agentpause-Mode"], told["Agentpause-Call"]
        if not mode or (before_call and not call):
            raise Problem(f"{where.url} did not answer as a portal does. Check the address.")
        _set(observed, mode == "observe")
        if before_call:
            # Or a conversation that a person has paused would go on as soon as the portal went down.
            _set(stopped, mode == "observe" and call != "go")
        return call, answer

    lenient = observed.exists() and not stopped.exists()
    try:
        # The first request never waits for a person, so a slow answer always means trouble.
        call, answer = _within(SECONDS_OBSERVED if lenient else SECONDS, lambda: ask(0))
    except portal.Refused:
        _set(observed, False)  # a revoked token would never hear that the mode has changed
        raise
    except Exception:
        if lenient:
            return {}
        raise
    if call == "held" and wait:
        _, answer = _within(wait + SECONDS, lambda: ask(wait))
    return answer


def _within(seconds: float, work: Callable[[], T]) -> T:
    """A socket's timeout would not cover a name's lookup, an answer that trickles in, or a disk that hangs."""
    results: list[T] = []
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    if not results:
        raise errors[0] if errors else Problem(f"There was no answer within {seconds} seconds.")
    return results[0]


def _mark(fact: str, *about: str) -> Path:
    """An empty file, which says that the fact holds. Hooks that run at once cannot tear it."""
    return portal.directory() / f"{fact}-{hashlib.sha256(json.dumps(about).encode()).hexdigest()[:16]}"


def _set(mark: Path, holds: bool) -> None:
    if holds and not mark.exists():
        with contextlib.suppress(OSError):  # in a home that cannot be written, nothing is remembered
            mark.parent.mkdir(0o700, parents=True, exist_ok=True)
            mark.touch()
    elif not holds and mark.exists():
        mark.unlink(missing_ok=True)
