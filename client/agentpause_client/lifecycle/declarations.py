"""What a run says of itself when it opens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypedDict

from agentpause_client.errors import UsageError, require_known
from agentpause_client.execution.runtime import Runtime
from agentpause_client.values import Json, round_trip


class Named(Protocol):
    name: str


@dataclass(frozen=True)
class ProhibitedInterruption:
    """Tools, in order, that a pause or an abort must not cut in two."""

    name: str
    tools: Sequence[Named | str]
    reason: str
    max_seconds: int = 60


class Declaration(TypedDict, total=False):
    intent: str
    plan: list[Any]
    context: dict[str, Any]
    tools: Sequence[Named | str]
    credentials: Sequence[str]
    pause_points: Sequence[Named | str]
    prohibited_interruptions: Sequence[ProhibitedInterruption]
    heartbeat_seconds: int
    project: str
    home: str


def check(declared: Declaration) -> None:
    require_known(declared, Declaration.__annotations__, "A run's declaration")


def as_json(declared: Declaration, runtime: Runtime) -> Json:
    body: Json = dict(declared)
    for field in body.keys() & {"tools", "pause_points", "credentials"}:
        body[field] = _names(body[field], field)
    for name in body.get("credentials", ()):
        if name not in runtime.credential_checks:
            raise UsageError(f"The credential {name!r} has no check. Add one with @agent.credential({name!r}).")
    body["prohibited_interruptions"] = [
        {**vars(interruption), "tools": _names(interruption.tools, "tools")}
        for interruption in declared.get("prohibited_interruptions", ())
    ]
    return dict(round_trip(body, "What the run declares"))


def _names(members: Iterable[Named | str], field: str) -> list[str]:
    if isinstance(members, str):
        raise UsageError(f"{field} takes a list. Write [{members!r}].")
    return [member if isinstance(member, str) else member.name for member in members]
