"""People."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from approvals.contract.policy import GROUP_PREFIX
from approvals.contract.state.destinations import Destination
from approvals.contract.state.record import Record

Role = Literal["approver", "auditor", "administrator"]


class Away(Struct, frozen=True, kw_only=True):
    stand_in: str
    until: datetime


class PersonSettings(Struct, frozen=True, kw_only=True):
    email: str = ""
    roles: tuple[Role, ...] = ()
    groups: tuple[str, ...] = ()
    active: bool = True
    notify: tuple[Destination, ...] = ()
    away: Away | None = None


class Person(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("username",)

    username: str
    seq: int
    email: str
    is_active: bool
    is_approver: bool
    is_auditor: bool
    is_administrator: bool
    groups: tuple[str, ...]
    notify: tuple[Destination, ...]
    away: Away | None
    deactivations: int = 0
    deactivated_in_portal: bool = False

    @property
    def handles(self) -> tuple[str, ...]:
        """What a rule's `approvers` may call them."""
        return (self.username, *(GROUP_PREFIX + group for group in self.groups))

    @property
    def all_destinations(self) -> tuple[Destination, ...]:
        """Their email address counts as one, unless `notify` lists it with options of its own."""
        own = [Destination.email(self.email)] if self.email else []
        return tuple({destination.id: destination for destination in (*own, *self.notify)}.values())

    @property
    def settings(self) -> PersonSettings:
        held: dict[Role, bool] = {
            "administrator": self.is_administrator,
            "approver": self.is_approver,
            "auditor": self.is_auditor,
        }
        roles = tuple(role for role in held if held[role])
        return PersonSettings(
            email=self.email, roles=roles, groups=self.groups, active=self.is_active, notify=self.notify, away=self.away
        )
