"""From one table or several to a budget and an actual for each category."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from prao.tables import CURRENCY, BadFile, Table, read_table

from .terms import Terms

_NAMES = {
    "category": "categories, budget category, line item, budget line, account name, account, cost center, "
    "cost centre, department, item, name, Kategorie, Kostenart, catégorie, poste, categoría, partida",
    "budget": "budgets, budgeted, budget amount, budgeted amount, annual budget, total budget, planned, "
    "plan, Soll, prévu, presupuesto, orçamento",
    "actual": "actuals, actual amount, actual spend, actual YTD, YTD actual, spent, spend, Ist, réel, "
    "réalisé, real, realizado, amount",
    "date": "month, period, posting date, Monat, Datum, mois, mes, fecha",
    "currency": "Währung, devise, moneda",
}
_COLUMNS = {column: names.split(", ") for column, names in _NAMES.items()}
_CODES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR"}
_IN_HEADER = re.compile(rf"[(\[ ]({CURRENCY})[)\]]?$")
_UNNAMED = "(no category)"
_ZERO = Decimal(0)


@dataclass(slots=True)
class Line:
    category: str
    budget: Decimal = _ZERO
    actual: Decimal = _ZERO

    @property
    def variance(self) -> Decimal:
        return self.actual - self.budget


@dataclass
class Figures:
    lines: dict[str, Line] = field(default_factory=dict)
    """By `category_key`, in the order of the files."""
    days: set[date] = field(default_factory=set)
    spent_on: set[date] = field(default_factory=set)
    currency: str = ""
    notes: list[str] = field(default_factory=list)


def category_key(category: str) -> str:
    return " ".join(category.casefold().split())


def read_figures(files: Mapping[str, bytes], terms: Terms) -> Figures:
    """Rows of one category are added up. Of several files, each may hold just the budget or the actuals."""
    required = ["category"] if len(files) > 1 else ["category", "budget", "actual"]
    tables = [
        read_table(raw, name, _COLUMNS, required=required, spelling=terms) for name, raw in files.items()
    ]
    for table in tables:
        if "budget" not in table and "actual" not in table:
            raise BadFile(f"{table.name} has no budget column and no actual column. Name its amounts so.")
    for column in ("budget", "actual"):
        if not any(column in table for table in tables):
            raise BadFile(f"None of {', '.join(files)} has a column named {column}. Name the right one so.")
    figures = Figures(currency=_currency(tables))
    for table in tables:
        figures.notes += table.notes
        _add(table, figures, terms)
    if not figures.lines:
        within = " within the period" if terms.period_start else ""
        raise BadFile(f"{', '.join(files)} has no amounts{within}. If formulas hold them, save it again.")
    return figures


def _add(table: Table, figures: Figures, terms: Terms) -> None:
    start, end = terms.period_start or date.min, terms.period_end or date.max
    amounts = (table.decimals("budget"), table.decimals("actual"))
    if not any(table.texts("category")):
        raise BadFile(f"{table.name} has nothing in its column {table.headers['category']}. Fill it in.")
    figures.notes += _gaps(table, *amounts)
    outside = 0
    for category, budget, actual, day in zip(
        table.texts("category"), *amounts, _days(table, figures), strict=True
    ):
        if budget is None and actual is None:  # the heading of a section
            continue
        if day and not start <= day <= end:
            outside += 1
            continue
        name = " ".join(category.split()) or _UNNAMED
        line = figures.lines.setdefault(category_key(name), Line(name))
        line.budget += budget or 0
        if actual and not (day and terms.as_of and day > terms.as_of):
            line.actual += actual
            figures.spent_on.update([day] if day else [])
        # The dates of a ledger tell how far the spending has got, and nothing of the budget's span.
        figures.days.update([day] if day and budget is not None else [])
    if outside:
        figures.notes.append(f"Left out of {table.name} as outside the period: {outside:,} of its rows.")


def _gaps(
    table: Table, budgets: Sequence[Decimal | None], actuals: Sequence[Decimal | None]
) -> Iterator[str]:
    for column, own, other in (("budget", budgets, actuals), ("actual", actuals, budgets)):
        lines = [
            line for line, a, b in zip(table.lines, own, other, strict=True) if a is None and b is not None
        ]
        if lines and column in table:
            more = f" and {len(lines) - 1:,} more" if len(lines) > 1 else ""
            yield f"{table.name} has no {column} on line {lines[0]}{more}, which counts as 0."


def _days(table: Table, figures: Figures) -> Sequence[date | None]:
    """The variances need no dates, so dates that cannot be read cost only the projection."""
    try:
        return table.dates("date")
    except BadFile as error:
        figures.notes.append(f"The dates were not used. {error}")
        return [None] * len(table)


def _currency(tables: Sequence[Table]) -> str:
    signs: set[str] = set()
    for table in tables:
        signs |= {cell.upper() for cell in set(table.texts("currency")) if cell}
        for column in table.headers.keys() & {"budget", "actual"}:
            signs |= table.currencies(column) | set(_IN_HEADER.findall(table.headers[column]))
    codes = {sign for sign in signs if re.fullmatch("[A-Z]{3}", sign)}
    # Beside a code that ends in D, such as CAD, a bare $ is that dollar.
    others = signs - {"$"} if any(code.endswith("D") for code in codes) else signs
    if len({_CODES.get(sign, sign) for sign in others}) > 1:
        mixed = ", ".join(sorted(signs)[:10])
        raise BadFile(
            f"The amounts are in several currencies ({mixed}). Convert them, or send a file for each."
        )
    return min(codes or signs, default="")
