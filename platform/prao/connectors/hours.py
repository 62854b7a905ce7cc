"""Business hours. Settings: `timezone`, and `business_hours` with `days`, `from` and `to`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any, Self
from zoneinfo import ZoneInfo

from prao import ToolError

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_USUAL = {"days": _DAYS[:5], "from": "09:00", "to": "17:00"}


def zone_named(name: str | None) -> ZoneInfo:
    try:
        return ZoneInfo(name or "UTC")
    except (KeyError, ValueError, OSError):
        raise ToolError(f"{name!r} is no time zone. Use a name such as Europe/Berlin.") from None


@dataclass(frozen=True)
class Hours:
    zone: ZoneInfo
    days: frozenset[int]
    opens: time
    closes: time

    @classmethod
    def of(cls, settings: Mapping[str, Any], timezone: str | None = None) -> Self:
        """In someone else's `timezone`, or else in our own."""
        try:
            given: dict[str, Any] = _USUAL | (settings.get("business_hours") or {})
            days = frozenset(_DAYS.index(day[:3].lower()) for day in given["days"])
            opens, closes = (time.fromisoformat(given[end].zfill(5)) for end in ("from", "to"))
            if days and opens < closes:
                return cls(zone_named(timezone or settings.get("timezone")), days, opens, closes)
        except (AttributeError, TypeError, ValueError):
            pass
        raise ToolError('Write business_hours as {days: [mon, tue], from: "09:00", to: "17:00"}.')

    def cover(self, start: datetime, end: datetime) -> bool:
        opening, closing = next(self._days_from(start))
        return opening <= start and end <= closing

    def next_open(self, now: datetime) -> datetime:
        """Now, if it is within the hours."""
        return max(now.astimezone(self.zone), next(self._days_from(now))[0])

    def _days_from(self, moment: datetime) -> Iterator[tuple[datetime, datetime]]:
        today = moment.astimezone(self.zone).date()
        for day in (today + timedelta(days=ahead) for ahead in range(8)):
            opening, closing = (datetime.combine(day, at, self.zone) for at in (self.opens, self.closes))
            if day.weekday() in self.days and moment < closing:
                yield opening, closing
