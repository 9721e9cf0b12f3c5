"""Credentials for the API."""

from datetime import datetime
from typing import Literal

from approvals.contract.state.record import Record

Scope = Literal["full", "read", "signal", "gateway"]


class Token(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("id",)

    id: str
    seq: int
    secret_sha256: str
    agent: str | None
    person: str | None
    acts_for: str | None
    scope: Scope
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None = None
    successor: str | None = None

    def works(self, now: datetime) -> bool:
        return self.revoked_at is None and (self.expires_at is None or now < self.expires_at)
