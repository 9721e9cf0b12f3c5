"""What stops a run without failing it. `except Exception` does not catch these."""

import json
from collections.abc import Iterable
from typing import Self

from agentpause_client.errors import UsageError


class Hold(BaseException):
    """`run` stopped at the step `key`, if any. `resume_run` is the outermost run that stopped with it."""

    def __init__(self, message: str, *, run: str = "", key: str | None = None) -> None:
        super().__init__(message)
        self.run = run
        self.key = key
        self.resume_run = run


class PendingApproval(Hold):
    """A person must decide. `approval` is the request's token: a name, not a credential."""

    def __init__(self, message: str, *, run: str = "", key: str | None = None, approval: str = "") -> None:
        super().__init__(message, run=run, key=key)
        self.approval = approval

    def to_json(self) -> str:
        """Identifiers only, for `Agent.resume` in any process."""
        return json.dumps({"run": self.run, "key": self.key, "approval": self.approval, "resume_run": self.resume_run})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            saved = json.loads(text)
            run, key, approval, resume_run = names = [saved[name] for name in ("run", "key", "approval", "resume_run")]
        except (ValueError, KeyError, TypeError):
            names = []
        if not names or not all(isinstance(name, str) and name for name in names):
            raise UsageError("This is not a saved approval. Pass the text that PendingApproval.to_json() returned.")
        pending = cls(f"Step {key!r} was waiting for a person.", run=run, key=key, approval=approval)
        pending.resume_run = resume_run
        return pending


class Paused(Hold):
    """The run is paused until a person resumes it."""


class Busy(Hold):
    """The run cannot go on here and now, most often because another process has the step."""


class OutcomeUnknown(Hold):
    """The step may or may not have had its effect."""


class Aborted(Hold):
    """The run has ended, and takes no more steps."""


class Edited(Hold):
    """A person changed the run after this execution read it. A task starts over by itself; a block is entered again."""


_BY_URGENCY = (Aborted, Edited, Paused, PendingApproval, OutcomeUnknown, Hold)


def foremost(holds: Iterable[Hold]) -> Hold | None:
    """The one to raise when several branches of a run have stopped."""
    return min(holds, key=lambda hold: [isinstance(hold, kind) for kind in _BY_URGENCY].index(True), default=None)
