"""What is left of an erased run, and what keeps a run from being erased."""

from datetime import datetime
from typing import Literal

from approvals.contract.state.record import Record

Spending = Literal["completed", "failed", "aborted", "done", "denied"]  # how the run ended, or the step


class Erasure(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("run",)

    run: str
    seq: int
    agent: str
    erased_at: datetime


class SpentKey(Record, frozen=True, kw_only=True):
    """The digest of an erased run's own key, or of a `once` key that it held."""

    KEY_FIELDS = ("run", "digest")

    run: str
    digest: str
    how: Spending


class LegalHold(Record, frozen=True, kw_only=True):
    """`subject` is the stream of a run, of an agent or of the portal."""

    KEY_FIELDS = ("id",)

    id: str
    seq: int
    subject: str
    reason: str
    placed_by: str
    placed_at: datetime
    lifted_at: datetime | None = None
