"""What stops a run without failing it. `except Exception` does not catch these."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Self

from agentpause_client.errors import UsageError
from agentpause_client.values import Json


class Hold(BaseException):
    """`run` stopped at the step or sleep `key`, if any. `resume_run` is the outermost run that stopped with it."""

    def __init__(self, message: str, *, run: str = "", key: str | None = None) -> None:
        super().__init__(message)
        self.run = run
        self.key = key
        self.resume_run = run
        self._seen: str | None = None

    def to_json(self) -> str:
        """No arguments, notes or credentials: only what `Agent.resume` needs in any process."""
        seen = {"seen": self._seen} if self._seen else {}
        return json.dumps({"run": self.run, "key": self.key, "resume_run": self.resume_run, **seen, **self._details()})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            saved = json.loads(text)
            run = _name(saved["run"])
            hold = cls(f"Run {run} had stopped.", run=run, key=saved["key"])
            hold.resume_run = _name(saved["resume_run"])
            hold._seen = _name(saved["seen"]) if "seen" in saved else None
            hold._restore(saved)
        except (ValueError, KeyError, TypeError):
            kind = cls.__name__
            raise UsageError(f"This is not a saved {kind}. Pass the text that {kind}.to_json() returned.") from None
        return hold

    def _details(self) -> Json:
        return {}

    def _restore(self, saved: Json) -> None:
        """Take back what `_details` gave."""


class PendingApproval(Hold):
    """A person must decide. `approval` is the request's token: a name, not a credential."""

    def __init__(self, message: str, *, run: str = "", key: str | None = None, approval: str = "") -> None:
        super().__init__(message, run=run, key=key)
        self.approval = approval

    def _details(self) -> Json:
        return {"approval": self.approval}

    def _restore(self, saved: Json) -> None:
        self.approval = _name(saved["approval"])


class Dormant(Hold):
    """The run is asleep, until `wake_by` at the latest. That is None if it has woken in the meantime."""

    def __init__(self, message: str, *, run: str = "", key: str | None = None, wake_by: datetime | None = None) -> None:
        super().__init__(message, run=run, key=key)
        self.wake_by = wake_by

    def _details(self) -> Json:
        return {"wake_by": self.wake_by and self.wake_by.isoformat()}

    def _restore(self, saved: Json) -> None:
        self.wake_by = saved["wake_by"] and datetime.fromisoformat(saved["wake_by"])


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


_BY_URGENCY = (Aborted, Edited, Paused, PendingApproval, OutcomeUnknown, Dormant, Hold)


def foremost(holds: Iterable[Hold]) -> Hold | None:
    """The one to raise when several branches of a run have stopped."""
    return min(holds, key=lambda hold: [isinstance(hold, kind) for kind in _BY_URGENCY].index(True), default=None)


def _name(value: object) -> str:
    if not (isinstance(value, str) and value):
        raise ValueError(value)
    return value
