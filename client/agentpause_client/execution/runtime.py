"""What all the runs of one agent share in a process."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agentpause_client.transport.portal import Portal
from agentpause_client.transport.renewer import LeaseRenewer


@dataclass(frozen=True)
class UndoHandler:
    function: Callable[[Any, Any], Any]
    fails_on: tuple[type[Exception], ...]
    lease_seconds: int | None


@dataclass(eq=False)
class Runtime:
    portal: Portal
    renewer: LeaseRenewer
    digest_key: bytes | None = field(repr=False)
    credential_checks: dict[str, Callable[[], Any]] = field(default_factory=dict)
    undo_handlers: dict[str, UndoHandler] = field(default_factory=dict)
