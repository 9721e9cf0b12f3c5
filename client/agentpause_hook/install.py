"""Putting the hooks into the hosts' settings, and taking them out."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from agentpause_hook import Problem, codex, events, files, portal

# Also the hooks that people set up by hand. With both kinds, each call would be asked for twice.
_OURS = re.compile(r" -m agentpause_hook run |agentpause-hook run |/api/v1/claude/hooks|/\.claude/declined\.sh")
_NAME = "agentpause"
_BROKEN = "agentpause: Not run. If no reason is given above, run agentpause-hook install again."


class Host(NamedTuple):
    name: str
    title: str
    events: str
    linux: str
    macos: str

    def file(self, managed: bool, root: str | None = None) -> Path:
        if managed:
            return Path(root or "/", self.macos if sys.platform == "darwin" else self.linux)
        if self.name == "gemini":
            return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini", "settings.json")
        if self.name == "codex":
            return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "hooks.json")
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")

    @property
    def is_here(self) -> bool:
        return bool(shutil.which(self.name)) or self.file(managed=False).parent.exists()


HOSTS = (
    Host(
        "claude",
        "Claude Code",
        "PreToolUse PostToolUse PostToolUseFailure PostToolBatch UserPromptSubmit Stop SessionEnd",
        "etc/claude-code/managed-settings.json",
        "Library/Application Support/ClaudeCode/managed-settings.json",
    ),
    Host("codex", "Codex", "PreToolUse PostToolUse UserPromptSubmit Stop", *["etc/codex/hooks.json"] * 2),
    Host(
        "gemini",
        "Gemini CLI",
        "BeforeTool AfterTool BeforeAgent AfterAgent",
        "etc/gemini-cli/settings.json",
        "Library/Application Support/GeminiCli/settings.json",
    ),
)


def install(names: list[str], managed: bool, root: str | None, url: str | None, wait: int) -> None:
    if os.name != "posix":
        raise Problem("The hooks need Linux, macOS or WSL.")
    if managed and not url:
        raise Problem("--managed needs --url, or each user could choose a portal of their own.")
    # Pinned, since a project's files can set a host's environment, and could name a portal that allows everything.
    url = url or portal.address()
    if managed:
        os.umask(0o022)  # every user must be able to read the new directories

    def add(host: Host, path: Path) -> str:
        if not managed and commands_in(host.file(managed=True)):
            _merge(path, {}, managed)
            return f"the managed settings in {host.file(managed=True)} have the hooks, so you need none"
        hooks = {event: _hook(host, event, url, wait) for event in host.events.split()}
        _merge(path, hooks, managed, host)
        if host.name == "codex" and managed:
            codex.require_hooks(path.with_name("requirements.toml"))
        elif host.name == "codex":
            codex.trust(path, {hook["command"] for hook in hooks.values()})
            return f"installed in {path}, and marked as trusted"
        _require_turned_on(path)
        return f"installed in {path}"

    _for_each(names, managed, root, add)


def uninstall(names: list[str], managed: bool, root: str | None) -> None:
    def remove(host: Host, path: Path) -> str:
        return f"removed from {path}" if _merge(path, {}, managed) else f"not installed in {path}"

    _for_each(names, managed, root, remove)


def check(host: Host, url: str) -> str:
    """Where the host's hooks are. It is a problem if they would not run, or would run twice."""
    users, managed = host.file(managed=False), host.file(managed=True)
    found = [path for path in (managed, users) if commands_in(path)]
    if len(found) != 1:
        state = f"installed both in {managed} and in {users}" if found else "not installed"
        raise Problem(f"{state}. Run: agentpause-hook install {host.name}")
    for words in map(shlex.split, commands_in(found[0])):
        if url not in words or not shutil.which(words[0]):
            raise Problem(f"{found[0]} names another portal, or a program that is gone. Install again.")
    _require_turned_on(found[0])
    if host.name == "codex" and found == [users]:
        codex.check(users, commands_in(users))
    return f"installed in {found[0]}"


def _require_turned_on(path: Path) -> None:
    settings = files.read_json(path)
    switches = settings.get("hooksConfig") or {}
    if settings.get("disableAllHooks") or not switches.get("enabled", True) or _NAME in switches.get("disabled", ()):
        raise Problem(f"installed, but disableAllHooks or hooksConfig in {path} turns the hooks off.")


def report(hosts: list[Host], act: Callable[[Host], str]) -> None:
    """A line for each host. One's problem does not keep the others from their turn."""
    failed = []
    for host in hosts:
        try:
            print(f"{host.title}: {act(host)}")
        except (Problem, OSError) as problem:
            print(f"{host.title}: {problem}", file=sys.stderr)
            failed.append(host.title)
    if failed:
        raise Problem(f"See above for {' and '.join(failed)}.")


def _for_each(names: list[str], managed: bool, root: str | None, act: Callable[[Host, Path], str]) -> None:
    if root and not managed:
        raise Problem("--root goes with --managed.")
    hosts = [host for host in HOSTS if (host.name in names if names else managed or host.is_here)]
    if not hosts:
        raise Problem("Found none of claude, codex and gemini. Name the one that you use.")
    report(hosts, lambda host: act(host, host.file(managed, root)))


def _hook(host: Host, event: str, url: str, wait: int) -> dict[str, Any]:
    # -E and -P, so that neither PYTHONPATH nor the project's directory can stand in for the hook's modules.
    words = [sys.executable, "-EP", "-m", "agentpause_hook", "run", host.name, "--url", url]
    hook: dict[str, Any] = {"type": "command"}
    if event in events.BEFORE_CALL:
        # A host runs the call if its hook is missing, crashes or is late. Status 2 with a reason is a denial.
        hook["command"] = f"{shlex.join(words)} --wait {wait} || sh -c 'echo {_BROKEN} >&2; exit 2'"
        hook["timeout"] = wait + 4 * events.SECONDS
        if host.name != "gemini":
            hook["onFailure"] = "block"
    else:
        # Here a failure could erase the prompt, or keep the model from ever stopping.
        hook |= {"command": f"{shlex.join(words)} || true", "timeout": 2 * events.SECONDS}
    if host.name == "gemini":
        hook |= {"name": _NAME, "timeout": hook["timeout"] * 1000}
    return hook


def _is_ours(hook: dict[str, Any]) -> bool:
    return bool(_OURS.search(str(hook.get("command") or hook.get("url"))))


def _hooks_of(path: Path, settings: dict[str, Any]) -> list[dict[str, Any]]:
    try:
        groups = [group for groups in settings.get("hooks", {}).values() for group in groups]
        return [hook for group in groups for hook in group["hooks"] if _is_ours(hook)]
    except (AttributeError, TypeError, KeyError):
        raise Problem(f'"hooks" in {path} is not a list of hooks for each event, and was left as it is.') from None


def commands_in(path: Path) -> set[str]:
    return {hook.get("command") or hook["url"] for hook in _hooks_of(path, files.read_json(path))}


def _merge(path: Path, wanted: dict[str, Any], managed: bool, host: Host | None = None) -> bool:
    """Make `wanted` our only hooks in the file. Returns whether that changed it."""
    settings = files.read_json(path)
    if not _hooks_of(path, settings) and not wanted:
        return False
    hooks = settings.setdefault("hooks", {})
    for event in dict.fromkeys([*hooks, *wanted]):
        groups = hooks.get(event, [])
        # Ours keeps its place, since Codex knows the hooks that it trusts by their places.
        place = next((n for n, group in enumerate(groups) if any(map(_is_ours, group["hooks"]))), len(groups))
        groups = [group | {"hooks": [hook for hook in group["hooks"] if not _is_ours(hook)]} for group in groups]
        groups.insert(place, {"hooks": [wanted[event]] if event in wanted else []})
        hooks[event] = [group for group in groups if group["hooks"]]
        if not hooks[event]:
            del hooks[event]
    if not hooks:
        del settings["hooks"]
    if managed and host and host.name == "gemini":
        settings.setdefault("hooksConfig", {})["enabled"] = True
    if changed := settings != files.read_json(path):
        files.write_json(path, settings, files.mode_of(path, 0o644 if managed else 0o600))
    return changed
