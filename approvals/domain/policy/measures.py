"""What a `total` adds up, for whom, and over what time."""

import math
import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from decimal import MAX_PREC, Context, Decimal
from typing import Any, Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from approvals.domain.policy.conditions import Unreadable
from approvals.domain.policy.situations import Situation
from audit import jsontext

Calendar = Literal["day", "week", "month"]
LONGEST_PERIODS: dict[Calendar, int] = {"day": 26 * 3600, "week": 170 * 3600, "month": 746 * 3600}  # as clocks change
EXACT = Context(prec=MAX_PREC)
_NUMBER = re.compile(r"[+-]?(\d{1,400}(\.\d{0,400})?|\.\d{1,400})(e[+-]?\d{1,3})?")
_INVISIBLE = re.compile("VARIATION SELECTOR|GRAPHEME JOINER|HANGUL .*FILLER|BRAILLE PATTERN BLANK")


class Total(Struct, frozen=True, kw_only=True):
    """Over `per` seconds, for each value of `by`. With no `sum`, steps or their parts are counted.

    With a `calendar`, it starts afresh with each such period in its `zone`, and `per` is the longest that one can be.
    Rules with the same `shared` name add to one total, whichever agents they are of.
    """

    sum: str | None = None
    by: str | None = None
    per: int
    over: Decimal
    calendar: Calendar | None = None
    zone: str = "UTC"
    each_person: bool = False
    shared: str | None = None

    @property
    def scope(self) -> tuple[Any, ...]:
        """What the rules that share it must agree on."""
        return self.per, self.calendar, self.zone, self.each_person, self.by is None

    def leaves_at(self, granted_at: datetime) -> datetime:
        """When a step no longer counts."""
        if self.calendar is None:
            return granted_at + timedelta(seconds=self.per)
        zone = ZoneInfo(self.zone)
        day = granted_at.astimezone(zone).date()
        following = {
            "day": day + timedelta(days=1),
            "week": day + timedelta(days=7 - day.weekday()),
            "month": (day.replace(day=1) + timedelta(days=31)).replace(day=1),
        }
        return datetime.combine(following[self.calendar], time(), zone).astimezone(UTC)

    def amount_of(self, call: Situation) -> Decimal:
        amount = call.times if self.sum is None else call.value(self.sum)
        if isinstance(amount, bool) or not isinstance(amount, int | float) or not math.isfinite(amount):
            raise Unreadable("the amount to add up is not a number")
        if amount < 0:
            raise Unreadable("the amount to add up is negative")
        return Decimal(repr(amount))

    def group_of(self, call: Situation, *, as_spelt: bool = False) -> str:
        spell = str if as_spelt else _spelt_alike
        group = "" if self.by is None else jsontext.dumps(_as_texts(call.value(self.by), spell))
        return f"{call.person or ''} {group}" if self.each_person else group


def _as_texts(value: Any, spell: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return sorted([str(name), _as_texts(member, spell)] for name, member in value.items())
    if isinstance(value, list):
        return [_as_texts(member, spell) for member in value]
    return spell(str(int(value) if isinstance(value, float) and value.is_integer() else value).strip().casefold())


def _spelt_alike(text: str) -> str:
    """3300, "03300" and "3300.0" are one order, or an agent could split a total by respelling its subject."""
    if not text.isascii() or not text.isprintable():
        seen = "".join(letter for letter in text if not _draws_nothing(letter))
        text = unicodedata.normalize("NFKC", seen).strip().casefold()
    return f"{EXACT.plus(EXACT.normalize(Decimal(text))):f}" if _NUMBER.fullmatch(text) else text


def _draws_nothing(letter: str) -> bool:
    return unicodedata.category(letter) in ("Cc", "Cf") or bool(_INVISIBLE.search(unicodedata.name(letter, "")))
