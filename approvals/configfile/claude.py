"""The `permissions` of Claude Code's settings, as rules. None allows more than the entry that it comes from."""

import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

from approvals.configfile import names, nodes, patterns
from approvals.configfile.nodes import ConfigError
from approvals.domain.policy import Effect, Policy, Rule, Situation, judging, tool_patterns
from approvals.domain.policy.matchers import PROJECT, PathTest, UrlTest
from approvals.domain.reading.parts import Access

_EFFECTS: tuple[Effect, ...] = ("deny", "ask", "allow")
_SHELLS = ("Bash", "Monitor")
_FILE_TOOLS: dict[str, tuple[tuple[Access, ...], tuple[str, ...]]] = {
    "Read": (("read",), ("Read", "Grep", "Glob")),
    **dict.fromkeys(
        ["Edit", "Write", "MultiEdit"], (("write", "delete"), ("Edit", "Write", "MultiEdit", "NotebookEdit"))
    ),
}


class Imported(NamedTuple):
    policy: Policy
    left_out: list[str]


def read(content: bytes) -> Imported:
    """Takes a whole settings file, or only its `permissions`. Raises ConfigError."""
    settings = nodes.document(content).data()
    block = settings.get("permissions", settings) if isinstance(settings, dict) else None
    if not (isinstance(block, dict) and any(isinstance(block.get(then), list) for then in _EFFECTS)):
        raise ConfigError(None, "It has no permissions with a list under allow, ask or deny.")
    rules: dict[str, Rule] = {}
    left_out = [
        f"{key}: It has no rule to match it."
        for key, value in block.items()
        if not (key in _EFFECTS and isinstance(value, list))
    ]
    for then in _EFFECTS:
        for entry in block[then] if isinstance(block.get(then), list) else ():
            try:
                rule = Rule(name=names.rule(f"{then} {entry}"[:200]), then=then, **_tests(str(entry).strip(), then))
                rules[rule.name] = rule
            except ValueError as why:
                left_out.append(f"{then} {entry}: {why}")
    return Imported(Policy(rules=tuple(rules.values())), left_out)


def _tests(entry: str, then: Effect) -> dict[str, Any]:
    found = re.fullmatch(r"([\w*-]+)(?:\((.*)\))?", entry, re.DOTALL)
    if found is None:
        raise ValueError("It is not a tool, or a tool with something in brackets.")
    tool, inside = found[1], (found[2] or "*").strip()
    if found[2] == "" and then == "allow":
        raise ValueError("Its brackets are empty.")
    if inside == "*":
        meant = tool_patterns.meant(tool) if tool_patterns.misspelling(tool) else (tool,)
        return {"tool": names.rule_tool(_SHELLS if tool == "Bash" else map(names.tool_pattern, meant))}
    if tool == "Bash":
        return {"tool": _SHELLS, **_command(inside, then)}
    if tool in _FILE_TOOLS:
        access, tools = _FILE_TOOLS[tool]
        # What is forbidden to a file tool is forbidden to a command too.
        return {"tool": tools if then == "allow" else "*", "path": PathTest(access=access, **_path(inside, then))}
    if tool == "WebFetch" and inside.startswith("domain:"):
        return {"tool": tool, "url": UrlTest(host=(patterns.host(inside.removeprefix("domain:").strip()),))}
    raise ValueError(f"The portal does not read the arguments of {tool}. Write a condition for it.")


def _command(inside: str, then: Effect) -> dict[str, Any]:
    start = re.sub(r"[: ]\*$", "", inside)
    if re.search(r"\*.", start) or start.startswith("*"):
        raise ValueError("It has a * before its end. Say which command, flags or args it means.")
    command = patterns.command(re.sub(r"^python[\d.]* -m ", "", start))
    tests: dict[str, Any] = {"command": (command,)}
    if then == "allow" and re.search(r"[?[]", command):
        raise ValueError("It has a ? or a [, which would be a pattern here.")
    if then == "allow" and re.fullmatch(r"\S+( [\w:./][\w:./-]*)+", command):  # or flags could come between its words
        tests["when"] = " && ".join(f'command.words[{at}] == "{word}"' for at, word in enumerate(command.split()[1:]))
    if then == "allow" and not inside.endswith("*"):
        tests |= {"only_flags": (), "only_args": ()}
    example = Situation(tool="Bash", args={"command": start.removesuffix("*")}, now=datetime.now(UTC))
    if not judging.is_met(Policy(), Rule(name="", then=then, **tests), example):
        raise ValueError("A rule made of these words would not match this command. Use flags and args for it.")
    return tests


def _path(inside: str, then: Effect) -> dict[str, Any]:
    """Claude's are gitignore patterns: // is the root, and / or ./ the project."""
    if "/" not in inside.removeprefix("**/").rstrip("/"):
        return {"like": (patterns.path_pattern(inside),), "within": (PROJECT,) if then == "allow" else ()}
    whole = inside[1:] if inside.startswith("//") else inside if inside.startswith("~/") else None
    whole = (whole or f"{PROJECT}/{re.sub(r'^[.]?/', '', inside)}").removesuffix("/**")
    fixed, rest = re.fullmatch(r"([^*?[]*)(?:/|$)(.*)", whole).groups()  # type: ignore[union-attr]
    if rest and then == "allow" and not rest.startswith("**/"):
        raise ValueError("A pattern here matches at any depth, which would allow more than this does.")
    return {"within": (patterns.directory(fixed or "/"),), "like": (patterns.path_pattern(rest),) if rest else ()}
