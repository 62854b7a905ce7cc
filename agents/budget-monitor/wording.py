"""A budget's findings, as a person and a program read them."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from .figures import Line
from .overruns import Outlook, State, to_cents
from .periods import Period


def as_number(amount: Decimal) -> int | float | str:
    """For JSON. Text only if it is so large that a float would lose its cents."""
    if amount == amount.to_integral_value() and abs(amount) < 2**63:
        return int(amount)
    return float(amount) if abs(amount) < 10**13 else f"{amount:f}"


def line_record(line: Line) -> dict[str, Any]:
    amounts = {"budget": line.budget, "actual": line.actual, "variance": line.variance}
    return {"category": line.category} | {name: as_number(amount) for name, amount in amounts.items()}


def overrun_record(cost: Outlook, state: State) -> dict[str, Any]:
    record: dict[str, Any] = {"category": cost.category, "state": state}
    if cost.run_rate is not None:
        record |= {"run_rate": as_number(cost.run_rate), "projected": as_number(cost.projected)}
    return record | {"impact": as_number(cost.impact)}


def money(amount: Decimal, currency: str) -> str:
    figure = f"{to_cents(amount):,.2f}".removesuffix(".00")
    return f"{figure} {currency}" if currency.isalpha() or amount < 0 < len(currency) else currency + figure


def alert(cost: Outlook, state: State, currency: str, explanation: str | None) -> str:
    return _finding(cost, state, currency) + (f" Explained: {explanation}." if explanation else "")


def _finding(cost: Outlook, state: State, currency: str) -> str:
    budget, actual, impact = (money(one, currency) for one in (cost.budget, cost.actual, cost.impact))
    if state == "heading over":
        ending = f"and runs out on {cost.runs_out}" if cost.runs_out else "with nothing left"
        return (
            f"{cost.category} has spent {actual} of {budget}, {ending}. At this rate it ends {impact} over."
        )
    said = f"{cost.category} is {money(cost.actual - cost.budget, currency)} over its budget of {budget}."
    return f"{said} At this rate it ends {impact} over." if cost.projected > cost.actual else said


def summary(
    costs: Sequence[Outlook], overruns: Sequence[Outlook], period: Period | None, currency: str
) -> str:
    zero = Decimal(0)
    whole = Outlook(
        "", sum((one.budget for one in costs), zero), sum((one.actual for one in costs), zero), period
    )
    said = f"Spent {money(whole.actual, currency)} of {money(whole.budget, currency)}"
    if period:
        said += f" by {period.as_of}, {period.months_passed / period.months:.0%} of the way to {period.end}"
    ends = "At this rate the whole budget ends" if whole.projected != whole.actual else "That is"
    gap = whole.projected - whole.budget
    said += f".\n{ends} {money(abs(gap), currency)} {'over' if gap > 0 else 'under'}.\n"
    if not overruns:
        return f"{said}No category is over budget{' or heading there' if period else ''}."
    impact = sum((one.impact for one in overruns), zero)
    share = f", or {impact / whole.budget:.1%} of the budget" if whole.budget > 0 else ""
    counted = f"{len(overruns):,} of {len(costs):,} categories"
    return f"{said}Overruns in {counted} come to {money(impact, currency)}{share}."
