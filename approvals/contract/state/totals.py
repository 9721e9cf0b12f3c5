"""The running sums behind `total` rules."""

from datetime import datetime
from decimal import Decimal

from msgspec import Struct

from approvals.contract.state.record import Record


class Tally(Record, frozen=True, kw_only=True):
    """One step's part in one sum. Each carries the sum so far, so a window's total needs only its first and last.

    `bucket` is a digest of the agent, the rule's measure and the value of its `by`.
    """

    KEY_FIELDS = ("id",)

    id: str
    run: str
    bucket: str
    position: int
    until: datetime  # when it leaves the window
    amount: Decimal
    running: Decimal
    unreadable_until: datetime | None  # while the window holds an amount that could not be read
    superseded: bool = False  # a later tally stands for its step


class Counted(Struct, frozen=True, kw_only=True):
    """What a step has added to a bucket, and what the total then came to."""

    tally: str
    amount: Decimal
    reached: Decimal
    until: datetime
