"""From one table or several to a budget and an actual for each category."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any

from prao.tables import CURRENCY, BadFile, currency_code

from .headings import MEASURES, Measure
from .reports import Report, read_report
from .terms import Terms
from .vocabulary import bare, category_key, vocabulary

_IN_HEADER = re.compile(rf"[(\[ ]({CURRENCY}|[A-Z]{{3}})[)\]]?$")
_SHARED_SIGNS = {
    "$": ("MXN", "ARS", "CLP", "COP"),
    "¥": ("JPY", "CNY"),
    "kr": ("SEK", "NOK", "DKK", "ISK"),
    "rs": ("INR", "PKR", "LKR"),
}
_UNNAMED = "(no category)"
_ZERO = Decimal(0)


@dataclass(slots=True)
class Line:
    category: str
    budget: Decimal = _ZERO
    actual: Decimal = _ZERO
    is_income: bool = False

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
    columns: list[dict[str, Any]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """The names of the files that could not be read."""


def read_figures(files: Mapping[str, bytes | str], terms: Terms) -> Figures:
    """Rows of one category are added up. Of several files, each may hold just the budget or the actuals.

    `files` has each one's content, or else why it could not be opened.
    """
    reports, unread = [], {}
    for name, raw in files.items():
        try:
            if isinstance(raw, str):
                raise BadFile(raw)
            reports.append(read_report(raw, name, terms, one_of_several=len(files) > 1))
        except BadFile as error:
            unread[name] = str(error)
    _settle_measures(reports, terms)
    for measure in MEASURES:
        if not any(measure in report.measures for report in reports):
            raise BadFile(" ".join(unread.values()) or _lack_of(measure, reports))
    figures = Figures(currency=_currency(reports), unread=list(unread))
    figures.notes += [f"Left out: {why}" for why in unread.values()]
    ledger = _Ledger(figures, terms, reports)
    for report in reports:
        figures.notes += report.table.notes
        figures.columns.append(report.column_report())
        ledger.add(report)
    if not figures.lines:
        within = " within the period" if terms.period_start else ""
        raise BadFile(f"{', '.join(files)} has no amounts{within}. If formulas hold them, save it again.")
    figures.notes += ledger.notes()
    _count_spending_upward(figures)
    return figures


def _count_spending_upward(figures: Figures) -> None:
    """A bank writes spending below zero. Beside a budget above zero, it would never be found to be over."""
    costs = [line for line in figures.lines.values() if not line.is_income]
    spent = [line.actual for line in costs if line.actual]
    if len(spent) > 1 and max(spent) < 0 and min(line.budget for line in costs) >= 0:
        for line in costs:
            line.actual = -line.actual or _ZERO
        figures.notes.append("All the actuals are below zero, and were counted as spending.")


def _settle_measures(reports: Sequence[Report], terms: Terms) -> None:
    """Says of columns such as Amount or January whether they are budget or actual, or else asks."""
    words = vocabulary()
    for report in (one for one in reports if one.is_open):
        if given := terms.holds.get(report.table.name):
            report.hold(given)
        elif report.measures == {"budget"}:
            report.hold("actual")
    stated = {measure for report in reports for measure in report.measures}
    for report in (one for one in reports if one.is_open and not one.measures):
        said = f"{report.titles} {report.table.name.rpartition('/')[2]}"
        is_actual = words.mentions("actual", said) or words.mentions("report_of_actuals", said)
        if stated != {"budget"} and words.mentions("budget", said) and not words.mentions("actual", said):
            report.hold("budget")
        elif is_actual or report.table.layout:
            report.hold("actual")
    stated = {measure for report in reports for measure in report.measures}
    unsaid = [one for one in reports if one.is_open]
    for report in unsaid:
        if "budget" in stated and not report.measures:
            report.hold("actual")
        elif stated == {"actual"} and len(unsaid) == 1 and not report.measures:
            report.hold("budget")
        else:
            header = next(one.header for one in report.amounts if not one.measure)
            raise BadFile(
                f'No file has a column named budget, and "{header[:60]}" in {report.table.name} could be '
                f'budget or actual. Say which, as in `holds: {{"{report.table.name}": budget}}`.'
            )


def _lack_of(measure: Measure, reports: Sequence[Report]) -> str:
    names = ", ".join(report.table.name for report in reports)
    ignored = [header for report in reports for header in report.column_report()["ignored"]]
    could = (
        f"If it is one of {', '.join(ignored[:20])}, say so with `columns: {{{measure}: HEADER}}`. Else send"
    )
    return f"There is no {measure} column in {names}. {could if ignored else 'Send'} a file that has one too."


class _Ledger:
    """Adds reports to the figures, and keeps track of what it had to merge."""

    def __init__(self, figures: Figures, terms: Terms, reports: Sequence[Report]) -> None:
        self._figures, self._terms = figures, terms
        self._income, self._costs = set(map(bare, terms.income)), set(map(bare, terms.costs))
        self._placed: dict[str, set[str]] = {}
        for report in reports:
            for label, kind in set(zip(report.categories, report.kinds, strict=True)):
                if kind and kind in ("income", "costs"):
                    self._placed.setdefault(bare(label), set()).add(kind)
        self._sources: Counter[tuple[str, str | None]] = Counter()
        self._matched: list[str] = []

    def add(self, report: Report) -> None:
        figures, terms, table = self._figures, self._terms, report.table
        start, end = terms.period_start or date.min, terms.period_end or date.max
        rows = [at for at, kind in enumerate(report.kinds) if kind in (None, "income", "costs")]
        figures.notes += _gaps(report, rows)
        days, line_of = _days(report, figures), self._finder()
        outside: set[str | int] = set()
        sources: set[tuple[str, str, int]] = set()
        for at in rows:
            for column in report.amounts:
                measure = column.measure or report.row_measures[at]
                amount, day = column.values[at], column.day or days[at]
                if amount is None or not measure:
                    continue
                if day and not start <= day <= end:
                    outside.add(column.header if column.day else at)
                    continue
                line = line_of(report.categories[at], report.kinds[at])
                if measure == "budget":
                    line.budget += amount
                    # A ledger's dates tell how far the spending has got, and nothing of the budget's span.
                    figures.days.update([day] if day else [])
                elif amount and not (day and terms.as_of and day > terms.as_of):
                    line.actual += -amount if column.is_net_debit and line.is_income else amount
                    figures.spent_on.update([day] if day else [])
                sources.add((line.category, measure, at if not days[at] else -1))
        self._sources.update((category, measure) for category, measure, _ in sources)
        if outside:
            what = "columns" if any(column.day for column in report.amounts) else "rows"
            figures.notes.append(
                f"Left out of {table.name} as outside the period: {len(outside):,} of its {what}."
            )

    def notes(self) -> Iterator[str]:
        lines = self._figures.lines.values()
        repeated = dict.fromkeys(category for (category, _), count in self._sources.items() if count > 1)
        for what, names in (
            ("Counted as income, and not as spending", [line.category for line in lines if line.is_income]),
            ("Added up from several rows or files", sorted(repeated)),
            ("Taken for one category", self._matched),
            (
                "Spent with no budget",
                [
                    one.category
                    for one in lines
                    if not (one.is_income or self._sources[one.category, "budget"])
                ],
            ),
        ):
            if names:
                more = f" and {len(names) - 10:,} more" if names[10:] else ""
                yield f"{what}: {', '.join(name[:80] for name in names[:10])}{more}."

    def _finder(self) -> Callable[[str, str | None], Line]:
        """Gives the line for a row of the next file, where an account may have gained or lost its number."""
        lines = self._figures.lines
        earlier: dict[str, Line | None] = {}
        for key, line in lines.items():
            earlier[_letters(key)] = None if _letters(key) in earlier else line

        @cache
        def line_of(label: str, kind: str | None) -> Line:
            name, plain = label or _UNNAMED, bare(label)
            placed = self._placed.get(plain, set())
            # Where its own file does not say which side it is on, another may.
            is_income = self._is_income(plain, kind or ("costs" if "costs" in placed else "".join(placed)))
            if is_income and len(placed) > 1 and plain not in self._income:  # one name on both sides
                name, plain = f"{name} (income)", f"{plain} (income)"
            key, other = category_key(name), earlier.get(_letters(name))
            # Two accounts with different numbers stay apart.
            if (
                key not in lines
                and other
                and (plain == key or bare(other.category) == category_key(other.category))
            ):
                self._matched.append(f"{name} and {other.category}")
                return other
            return lines.setdefault(key, Line(name, is_income=is_income))

        return line_of

    def _is_income(self, name: str, kind: str | None) -> bool:
        if name in self._costs or name in self._income:
            return name not in self._costs
        return kind == "income" if kind else vocabulary().names("income_category", name)


def _letters(category: str) -> str:
    return re.sub(r"[\s_.,-]+", "", bare(category))


def _gaps(report: Report, rows: list[int]) -> Iterator[str]:
    for measure in MEASURES:
        own = [column.values for column in report.amounts if column.measure == measure]
        lines = [report.table.lines[at] for at in rows if own and all(values[at] is None for values in own)]
        if lines:
            more = f" and {len(lines) - 1:,} more" if len(lines) > 1 else ""
            yield f"{report.table.name} has no {measure} on line {lines[0]}{more}, which counts as 0."


def _days(report: Report, figures: Figures) -> Sequence[date | None]:
    """The variances need no dates, so dates that cannot be read cost only the projection."""
    try:
        return report.table.dates("date")
    except BadFile as error:
        figures.notes.append(f"The dates were not used. {error}")
        return [None] * len(report.table)


def _currency(reports: Sequence[Report]) -> str:
    signs: set[str] = set()
    for report in reports:
        table = report.table
        signs |= {cell.upper() for cell in set(table.texts("currency")) if cell}
        for column in report.amounts:
            in_header = _IN_HEADER.findall(column.header)
            signs |= column.currencies | {
                one for one in in_header if currency_code(one) or re.fullmatch(CURRENCY, one)
            }
        for header, cells in (
            table.others.items() if "currency" not in table.columns | table.spelling.columns else ()
        ):
            values = set(filter(None, cells))
            if len(values) > 1 and all(len(one) == 3 and currency_code(one) for one in values):
                raise BadFile(
                    f'The column "{header[:60]}" of {table.name} looks like several currencies. Convert the '
                    "amounts or, if they are all in one, say so with `columns: {currency: null}`."
                )
    codes = {code for sign in signs if (code := currency_code(sign))}
    # A sign that several currencies share, such as $ or kr, goes with a code that is written with it.
    shared = {
        sign for sign in signs if not currency_code(sign) and not any(_is_sign_of(sign, one) for one in codes)
    }
    if len(codes) + len(shared) > 1:
        mixed = ", ".join(sorted(signs)[:10])
        raise BadFile(
            f"The amounts are in several currencies ({mixed}). Convert them, or send a file for each."
        )
    return min({sign for sign in signs if sign in codes} or signs, default="")


def _is_sign_of(sign: str, code: str) -> bool:
    return code in _SHARED_SIGNS.get(sign.lower().rstrip("."), ()) or (sign == "$" and code.endswith("D"))
