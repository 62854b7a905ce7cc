"""The time that a budget covers, and how much of it has passed. Months count alike, whatever their length."""

from calendar import monthrange
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from .terms import Terms


@dataclass(frozen=True)
class Period:
    start: date
    end: date
    as_of: date

    @property
    def months(self) -> Decimal:
        return _close_of(self.end) - _opening_of(self.start)

    @property
    def months_passed(self) -> Decimal:
        return _close_of(self.as_of) - _opening_of(self.start)

    def day_after(self, months: Decimal) -> date:
        """The day on which that many months have passed."""
        number, part = divmod(_opening_of(self.start) + months, 1)
        year, month = divmod(int(number), 12)
        first = date(year, month + 1, 1)
        return first.replace(day=1 + int(part * _length(first)))


def period_of(terms: Terms, days: Collection[date], spent_on: Collection[date], today: date) -> Period | None:
    """What the terms leave open comes from the table's dates: all of them, and those that have an actual."""
    if not (days or terms.period_start):
        return None
    start = terms.period_start or min(days).replace(day=1)
    step = _months_per_row(days)
    end = terms.period_end or _month_end(max(days), step or 1)
    latest = max(spent_on, default=today)
    # A row that is dated by its month covers all of it, or as much as has passed.
    covered = _month_end(latest, step) if step and spent_on else latest
    as_of = min(terms.as_of or (today if latest <= today < covered else covered), end)
    return Period(start, end, as_of) if as_of >= start else None


def _months_per_row(days: Collection[date]) -> int | None:
    """1 for a table by month, 3 for one by quarter, and None for one of single days."""
    if not days or any(day.day != 1 for day in days):
        return None
    months = sorted({int(_opening_of(day)) for day in days})
    return 3 if len(months) > 1 and months == list(range(months[0], months[-1] + 1, 3)) else 1


def _month_end(day: date, months: int) -> date:
    year, month = divmod(int(_opening_of(day)) + months - 1, 12)
    first = date(year, month + 1, 1)
    return first.replace(day=_length(first))


def _length(day: date) -> int:
    return monthrange(day.year, day.month)[1]


def _opening_of(day: date) -> Decimal:
    return day.year * 12 + day.month - 1 + Decimal(day.day - 1) / _length(day)


def _close_of(day: date) -> Decimal:
    return day.year * 12 + day.month - 1 + Decimal(day.day) / _length(day)
