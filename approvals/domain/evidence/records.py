"""What is left of an erased run, and what keeps a run from being erased."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from approvals.domain import policy
from approvals.domain.base import Record

Spending = Literal["completed", "failed", "aborted", "done", "denied"]  # how the run ended, or the step


class Erasure(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("run",)

    run: str
    seq: int
    agent: str
    erased_at: datetime
    agents_above: tuple[str, ...] = ()
    last_grants: dict[str, datetime] | None = None  # by the digest of the tool. 0.1.0 did not keep them

    @property
    def granted_at(self) -> datetime | None:
        """No step of the run was granted later."""
        return self.erased_at if self.last_grants is None else max(self.last_grants.values(), default=None)

    def last_grant_of(self, patterns: Sequence[str]) -> datetime | None:
        if self.last_grants is None or any(map(policy.is_glob, patterns)):
            return self.granted_at
        return max(filter(None, map(self.last_grants.get, map(policy.digest, patterns))), default=None)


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
