"""Which categories are over budget or heading there, and what that costs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import Literal

from .figures import Line
from .periods import Period

State = Literal["over", "heading over"]


@dataclass(frozen=True, slots=True)
class Outlook:
    """A cost, counted upward even where the file writes costs below zero."""

    category: str
    budget: Decimal
    actual: Decimal
    period: Period | None

    @property
    def run_rate(self) -> Decimal | None:
        """A month's spending."""
        return to_cents(self.actual / self.period.months_passed) if self.period else None

    @property
    def projected(self) -> Decimal:
        """At the end of the period."""
        if not self.period or self.period.as_of == self.period.end:
            return self.actual
        return to_cents(self.actual * self.period.months / self.period.months_passed)

    @property
    def impact(self) -> Decimal:
        """What is needed beyond the budget."""
        return max(self.projected, self.actual) - self.budget

    @property
    def runs_out(self) -> date | None:
        if not (self.period and 0 < self.actual <= self.budget < self.projected):
            return None
        return self.period.day_after(self.period.months_passed * self.budget / self.actual)

    def state(self, tolerance_percent: Decimal) -> State | None:
        limit = self.budget + abs(self.budget) * tolerance_percent / 100
        if self.actual > limit:
            # A credit that has not all come in yet is no overrun until the period ends.
            return None if self.budget < 0 and self.projected <= limit else "over"
        return "heading over" if self.projected > limit else None


def costs(lines: Mapping[str, Line], period: Period | None) -> Iterator[Outlook]:
    spending = [line for line in lines.values() if not line.is_income]
    below_zero = any(line.budget for line in spending) and all(line.budget <= 0 for line in spending)
    for line in spending:
        budget, actual = (-line.budget, -line.actual) if below_zero else (line.budget, line.actual)
        yield Outlook(line.category, budget, actual, period)


def to_cents(amount: Decimal) -> Decimal:
    return (amount * 100).to_integral_value(ROUND_HALF_UP) / 100
