"""Which columns of a table hold its amounts: a budget and an actual, or one for each month."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from prao.tables import BadFile, Table, parse_date, parse_number

from .headings import MEASURES, NO_YEAR, Heading, Measure, heading_of
from .terms import Terms
from .vocabulary import vocabulary


@dataclass(frozen=True)
class Amounts:
    """One column of them."""

    header: str
    measure: Measure | None
    """None if the column does not say."""
    values: Sequence[Decimal | None]
    currencies: set[str]
    day: date | None = None
    is_net_debit: bool = False
    """It is debit less credit, in which income is below zero."""


def amounts_in(table: Table, titles: str, terms: Terms) -> tuple[list[Amounts], dict[str, list[str]]]:
    """Also gives the headers that were used beside theirs."""
    headings = {name: heading_of(name, terms.day_first) for name in table.others}
    found: list[tuple[str, Heading]] = []
    for measure in MEASURES:
        months = _months(table, {name: one for name, one in headings.items() if one.measure == measure})
        named = [
            name
            for name, one in headings.items()
            if one.measure == measure and not is_worded(table.texts(name))
        ]
        if months and measure not in terms.columns and (len(months) > 1 or measure not in table):
            found += months.items()
        elif measure in table:
            found.append((measure, Heading(measure)))
        elif named and terms.columns.get(measure) != []:
            found.append((_only(table, measure, named), Heading(measure)))
    if len({heading.measure for _, heading in found}) < 2:
        if "debit" in table and "credit" in table and not found:
            return [_net_debits(table)], {"actual": [table.headers["credit"]]}
        found += _unnamed_amounts(table, headings, alone=not found)
    if not found:
        has = ", ".join(header[:40] for header in [*table.headers.values(), *table.others][:40])
        raise BadFile(
            f"{table.name} has no budget column and no actual column among: {has}. Say which they are "
            "with the setting `columns: {budget: HEADER, actual: HEADER}`."
        )
    found = _with_monthly_budget_repeated(table, found)
    days = _with_years([heading.day for _, heading in found], titles, terms)
    # Together, since one column may show the decimal mark that another leaves open.
    whole = replace(table, columns={name: table.texts(name) for name, _ in found})
    return [
        Amounts(
            table.headers.get(name, name), heading.measure, whole.decimals(name), whole.currencies(name), day
        )
        for (name, heading), day in zip(found, days, strict=True)
    ], {}


def _with_monthly_budget_repeated(
    table: Table, found: list[tuple[str, Heading]]
) -> list[tuple[str, Heading]]:
    """Beside a column for each month, a "Monthly budget" counts once for each."""
    days = [heading.day for _, heading in found if heading.day and heading.measure != "budget"]
    repeated = []
    for name, heading in found:
        is_monthly = heading == Heading("budget") and vocabulary().mentions(
            "monthly", table.headers.get(name, name)
        )
        repeated += (
            [(name, Heading("budget", day)) for day in days] if is_monthly and days else [(name, heading)]
        )
    return repeated


def _unnamed_amounts(table: Table, headings: dict[str, Heading], *, alone: bool) -> list[tuple[str, Heading]]:
    """Columns that do not say whether they are budget or actual."""
    bare = {name: one for name, one in headings.items() if not one.measure}
    if months := _months(table, bare):
        return list(months.items())
    if "amount" in table:
        return [("amount", Heading())]
    # Beside a budget, a plain "Total" may well be the budget's own.
    wholes = [name for name, one in bare.items() if one.is_whole and (alone or re.search(r"\d", name))]
    return [(_only(table, "actual", wholes), Heading())] if wholes else []


def _months(table: Table, headings: dict[str, Heading]) -> dict[str, Heading]:
    """Beside months, quarters are subtotals."""
    dated = {name: one for name, one in headings.items() if one.day}
    months = {name: one for name, one in dated.items() if not one.is_quarter} or dated
    counts = Counter(one.day for one in months.values())
    twice = [name for name in table.others if name.partition(" #")[0] in months and name not in months]
    if twice := twice or [name for name, one in months.items() if counts[one.day] > 1]:
        raise BadFile(
            f'{table.name} has more than one column for the month of "{twice[0][:60]}". Put Budget or Actual '
            "in their headers, or remove one."
        )
    return months


def _only(table: Table, measure: str, headers: list[str]) -> str:
    if len(headers) > 1:
        raise BadFile(
            f"In {table.name}, {either(headers)} could be the {measure}. Say which it is with the setting "
            f"`columns: {{{measure}: HEADER}}`."
        )
    return headers[0]


def either(headers: Sequence[str]) -> str:
    return " or ".join(f'"{header[:60]}"' for header in headers[:6])


def _net_debits(table: Table) -> Amounts:
    pairs = zip(table.decimals("debit"), table.decimals("credit"), strict=True)
    net = [
        None if debit is credit is None else (debit or Decimal(0)) - abs(credit or Decimal(0))
        for debit, credit in pairs
    ]
    return Amounts(
        table.headers["debit"],
        "actual",
        net,
        table.currencies("debit") | table.currencies("credit"),
        is_net_debit=True,
    )


def _with_years(days: list[date | None], titles: str, terms: Terms) -> list[date | None]:
    """A month takes a missing year from the period or, in a calendar year, the title. Else it is undated."""
    months = [day.month for day in days if day and day.year == NO_YEAR]
    years = set(re.findall(r"\b20\d\d\b", titles))
    start = terms.period_start or (
        date(int(min(years)), 1, 1) if len(years) == 1 and months[:1] == [1] else None
    )

    def placed(day: date) -> date | None:
        return start and day.replace(year=start.year + (day.month < start.month))

    return [placed(day) if day and day.year == NO_YEAR else day for day in days]


def is_worded(cells: Sequence[str]) -> bool:
    sample = [cell for cell in cells[:200] if cell]
    return (
        sum(
            not (parse_number(cell) or parse_date(cell, True)) and any(map(str.isalpha, cell))
            for cell in sample
        )
        > len(sample) / 2
    )
