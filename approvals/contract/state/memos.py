"""What a run stores under a key, so that a replay finds it there."""

from typing import Any

from approvals.contract.state.record import Record


class Memo(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("run", "key")

    run: str
    key: str
    seq: int
    value: Any


class Checkpoint(Record, frozen=True, kw_only=True):
    """Remembers that a key was used, so that a replay cannot put old state back."""

    KEY_FIELDS = ("run", "key")

    run: str
    key: str
    seq: int
