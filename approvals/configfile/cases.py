"""A team's own cases: calls, each with the verdict that its policy owes it."""

import codecs
from datetime import UTC, datetime
from typing import Any, NamedTuple

from approvals.configfile import names, nodes
from approvals.configfile.nodes import ConfigError, Node, Reader, one, several
from approvals.domain.policy import Situation
from approvals.domain.reading import paths
from approvals.domain.reading.parts import Place

VERDICTS = {
    **{verdict: (verdict,) for verdict in ("allow", "ask", "deny")},
    "go": ("allow",),
    "stop": ("ask", "deny"),
    "not denied": ("allow", "ask"),
}
USUAL_PROJECT = "/home/dev/shop"


class Case(NamedTuple):
    line: int
    agent: str | None
    call: Situation
    expect: str


def read(content: bytes, *, one_on_each_line: bool) -> list[Case]:
    """Raises ConfigError."""
    if one_on_each_line:
        lines = (line for line in enumerate(content.splitlines()) if line[1].strip())
        found = [_case(nodes.document(b"\n" * above + line.removeprefix(codecs.BOM_UTF8))) for above, line in lines]
    else:
        found = [_case(node) for node in nodes.document(content).items()]
    if not found:
        raise ConfigError(None, "The file has no cases.")
    return found


def _case(node: Node) -> Case:
    given = node.fields(_CASE, "expect")
    if ("command" in given) == ("args" in given) or not given.keys() & {"command", "tool"}:
        raise node.error("Give a command, or else a tool and its args.")
    project, groups = given.get("project", USUAL_PROJECT), given.get("groups", ())
    home = given.get("home", None if "project" in given else "/home/dev")
    call = Situation(
        tool=given.get("tool", "Bash"),
        args=given["args"] if "args" in given else {"command": given["command"]},
        now=given.get("time", datetime.now(UTC)),
        place=Place(directory=given.get("directory", project), project=paths.project_of(project, home), home=home),
        context=given.get("context", {}),
        person=given.get("person"),
        groups=lambda: groups,
    )
    return Case(node.line, given.get("agent"), call, given["expect"])


def _object(node: Node) -> Any:
    if not isinstance(data := node.data(), dict):
        raise node.error("Expected names and values.")
    return data


def _absolute(text: str) -> str:
    if not text.startswith("/"):
        raise ValueError(f'"{text}" does not start with /.')
    return text


def _time(text: str) -> datetime:
    if (time := datetime.fromisoformat(text)).tzinfo is None:
        raise ValueError("A time must say its zone, as in 2027-01-04T09:00:00Z.")
    return time


_CASE: dict[str, Reader] = {
    "expect": lambda node: node.choice(VERDICTS),
    **dict.fromkeys(["command", "tool", "kind"], Node.text),
    **dict.fromkeys(["args", "context"], _object),
    **dict.fromkeys(["project", "directory", "home"], one(_absolute)),
    "agent": one(names.agent),
    "person": one(names.username),
    "groups": several(names.group),
    "time": one(_time),
}
