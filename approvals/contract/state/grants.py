"""Standing grants."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from approvals.contract.state.record import Record

GrantStatus = Literal["active", "used_up", "expired", "revoked"]


class GrantTerms(Struct, frozen=True, kw_only=True):
    key: str
    agent: str
    tool: str
    when: str
    max_uses: int
    expires_at: datetime
    reason: str


class Grant(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("id",)

    id: str
    seq: int
    author: str
    terms: GrantTerms
    created_at: datetime
    uses: int = 0
    revoked_at: datetime | None = None
    made_from: str | None = None  # the approval whose page its author was on
    reserved_for: tuple[str, ...] = ()  # approvals that each keep a use, for as long as they may need it

    @property
    def stream(self) -> str:
        return f"grant:{self.id}"

    @property
    def agent(self) -> str:
        return self.terms.agent

    @property
    def is_erased(self) -> bool:
        return not self.terms.key

    @property
    def usable_until(self) -> datetime | None:
        """None once it is revoked or used up."""
        return None if self.revoked_at or self.uses >= self.terms.max_uses else self.terms.expires_at

    def status(self, now: datetime) -> GrantStatus:
        if self.revoked_at:
            return "revoked"
        if self.usable_until is None:
            return "used_up"
        return "active" if now < self.usable_until else "expired"
