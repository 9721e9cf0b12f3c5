"""What Codex needs besides its hooks. It skips a user's hook, without a word, until that hook is marked as trusted."""

import json
import shutil
import subprocess
import threading
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentpause_hook import Problem, files

_BY_HAND = "Codex skips the hooks until you start it and trust them under /hooks."
Request = Callable[[str, Any], Any]


def trust(path: Path, commands: set[str]) -> None:
    """Mark the hooks with these very commands as trusted, as Codex's own /hooks does."""
    with _app_server() as request:
        state = {h["key"]: {"trusted_hash": h["currentHash"], "enabled": True} for h in _hooks(request, path, commands)}
        request("config/batchWrite", {"edits": [{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}]})
    check(path, commands)


def check(path: Path, commands: set[str]) -> None:
    with _app_server() as request:
        if not all(hook["enabled"] and hook["trustStatus"] == "trusted" for hook in _hooks(request, path, commands)):
            raise Problem(_BY_HAND)


def _hooks(request: Request, path: Path, commands: set[str]) -> list[Any]:
    listed = request("hooks/list", {"cwds": [str(path.parent)]})["data"][0]["hooks"]
    if ours := [hook for hook in listed if hook["source"] == "user" and hook.get("command") in commands]:
        return ours
    raise Problem(f"Codex does not load {path}. Look for `hooks = false` under [features] in its settings.")


@contextmanager
def _app_server() -> Iterator[Request]:
    if not (program := shutil.which("codex")):
        raise Problem(f"There is no codex on the PATH. {_BY_HAND}")
    pipe = subprocess.PIPE
    with subprocess.Popen([program, "app-server"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:

        def request(method: str, params: Any) -> Any:
            assert server.stdin
            assert server.stdout
            server.stdin.write(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n")
            server.stdin.flush()
            answer: Any = next((line for line in map(json.loads, server.stdout) if line.get("id") == method), {})
            if "result" not in answer:
                raise Problem(f"`codex app-server` failed at {method}: {answer.get('error', 'no answer')}. {_BY_HAND}")
            return answer["result"]

        deadline = threading.Timer(30, server.terminate)
        deadline.start()
        try:
            request("initialize", {"clientInfo": {"name": "agentpause-hook", "version": "1"}})
            yield request
        finally:
            deadline.cancel()
            server.terminate()


def require_hooks(requirements: Path) -> None:
    """Or a user could turn off every hook, the managed ones too."""
    try:
        text = requirements.read_text("utf-8-sig") if requirements.exists() else ""
        if tomllib.loads(text).get("features", {}).get("hooks") is not True:
            text = f"{text}\n[features]\nhooks = true\n".lstrip()
            tomllib.loads(text)
            files.write(requirements, text, files.mode_of(requirements, 0o644))
    except ValueError:
        raise Problem(f"Put `hooks = true` under [features] in {requirements}, or users can turn hooks off.") from None
