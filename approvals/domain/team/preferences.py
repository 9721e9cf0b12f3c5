"""How and when a person has chosen to be notified."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct


class Preferences(Struct, frozen=True, kw_only=True):
    """`muted` has the ids of destinations. The times are on the clocks of `zone`."""

    muted: tuple[str, ...] = ()
    zone: str = "UTC"
    quiet_hours: tuple[time, time] | None = None
    digest_at: tuple[time, ...] = ()

    def held_until(self, queued: datetime, now: datetime) -> datetime | None:
        """When they want to hear of what was queued then. None is at once."""
        moment = max(now, min((self._next(at, queued) for at in self.digest_at), default=now))
        if self.quiet_hours:
            begins, ends = (self._next(at, moment) for at in self.quiet_hours)
            moment = ends if ends <= begins else moment
        return moment if moment > now else None

    def _next(self, at: time, after: datetime) -> datetime:
        zone = ZoneInfo(self.zone)
        days = (after.astimezone(zone).date() + timedelta(days=ahead) for ahead in range(3))
        return next(moment for day in days if (moment := datetime.combine(day, at, zone).astimezone(UTC)) > after)
