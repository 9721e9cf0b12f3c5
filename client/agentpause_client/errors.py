"""What went wrong. These are ordinary exceptions; what merely stops a run for now is in `holds`."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

MAX_MESSAGE_LENGTH = 4000


class AgentPauseError(Exception):
    """The base of every ordinary error that the client raises."""


class UsageError(AgentPauseError):
    """The client was used in a way that it cannot make safe. The message says what to change."""


class NotJson(UsageError):
    """A value that must be stored is not strict JSON."""


class Unavailable(AgentPauseError):
    """The portal did not answer, so the call did not run. The run stays open."""


class Refused(AgentPauseError):
    """The portal refused a request. `code` is stable, and `fields` names what was invalid.

    Where it refused because the run has ended or been erased, `run_status` says how that ended.
    """

    def __init__(
        self,
        message: str,
        *,
        status: int = 0,
        code: str = "",
        fields: tuple[str, ...] = (),
        run_status: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.fields = fields
        self.run_status = run_status


class ReplayDiverged(AgentPauseError):
    """A call contradicts the journal. It did not run, and the run is paused for its owner."""


class RunFailed(AgentPauseError):
    """The run ended without a result. `status` is `failed`, or `aborted` for a child that was aborted alone."""

    def __init__(self, message: str, *, run: str = "", status: str = "failed", error: Any = None) -> None:
        super().__init__(message)
        self.run = run
        self.status = status
        self.error = error


class Denied(AgentPauseError):
    """The step did not and will not run. `by` is `person`, `policy` or `system`."""

    def __init__(
        self,
        message: str,
        *,
        key: str = "",
        attempt: str | None = None,
        by: str = "",
        reason: str = "",
        instruction: str | None = None,
    ) -> None:
        super().__init__(message)
        self.key = key
        self.attempt = attempt
        self.by = by
        self.reason = reason
        self.instruction = instruction


class StepFailed(AgentPauseError):
    """The step certainly had no effect. `error` has the `type` and `message` of what the tool raised."""

    def __init__(self, message: str, *, key: str = "", attempt: str | None = None, error: Any = None) -> None:
        super().__init__(message)
        self.key = key
        self.attempt = attempt
        self.error = error


class StepUndone(AgentPauseError):
    """The step ran, and a person has since had it undone, so nothing may build on its result."""


class ResultNotStored(AgentPauseError):
    """The step ran and is recorded as done, but what it returned could not be stored, or has been erased."""


def require_known(options: Iterable[str], known: Collection[str], owner: str) -> None:
    if unknown := sorted(set(options) - set(known)):
        raise UsageError(f"{owner} has no option {', '.join(unknown)}. It has {', '.join(known)}.")


def describe(error: BaseException, redact: Callable[[str], str] = str) -> dict[str, str]:
    """An exception as the portal stores it."""
    message = redact(str(error))[:MAX_MESSAGE_LENGTH]
    return {"type": type(error).__name__, "message": message.encode(errors="replace").decode()}


def summarise(error: Any) -> str:
    """A stored error as a phrase. Another client may have stored any JSON."""
    if isinstance(error, dict) and error.keys() == {"type", "message"}:
        return f"{error['type']}: {error['message']}"
    return str(error)
