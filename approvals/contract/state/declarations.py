"""What an agent says of a run on opening it. It never changes."""

from typing import Any

from msgspec import Struct


class ProhibitedInterruption(Struct, frozen=True, kw_only=True):
    name: str
    tools: tuple[str, ...]
    reason: str
    max_seconds: int


class Declaration(Struct, frozen=True, kw_only=True):
    intent: str
    input: Any = None
    tools: tuple[str, ...] | None = None
    credentials: tuple[str, ...] = ()
    heartbeat_seconds: int = 300
    idle_seconds: int | None = None
    pause_points: tuple[str, ...] = ()
    prohibited_interruptions: tuple[ProhibitedInterruption, ...] = ()
