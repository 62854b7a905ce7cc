"""A report's header: where it is, and what each of its cells says about the amounts below."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from itertools import accumulate, zip_longest
from typing import Literal

from prao.tables import CURRENCY, Grid, Row, parse_date, parse_number

from .vocabulary import category_key, vocabulary

Measure = Literal["budget", "actual"]
MEASURES: tuple[Measure, Measure] = ("budget", "actual")
NO_YEAR = 1904
"""The year of a month that names none."""

_LOOK_AHEAD = 30
_UNIT = re.compile(rf"\s*[(\[\uff08](?:{CURRENCY}|[A-Z]{{3}})[)\]\uff09]$")
_QUARTER = re.compile(r"(?:(\d{4})\W*)?Q([1-4])(?:\W*(\d{4}|\d\d))?", re.IGNORECASE)
_YEAR = re.compile(r"(?:FY ?)?(?:19|20)\d\d(?:[/-]\d\d(?:\d\d)?)?|FY ?\d\d", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    measure: Measure | None = None
    day: date | None = None
    """Where its month or quarter starts."""
    is_quarter: bool = False
    is_whole: bool = False
    """It is a total, a year, or a span of months."""

    def __bool__(self) -> bool:
        return bool(self.measure or self.day or self.is_whole)


def without_unit(header: str) -> str:
    return _UNIT.sub("", header)


@lru_cache(maxsize=1024)
def heading_of(header: str, day_first: bool | None = None) -> Heading:
    words, text = vocabulary(), without_unit(header[:100]).replace("_", " ")
    measures = [measure for measure in MEASURES if words.mentions(measure, text)]
    if words.mentions("derived", text) or len(measures) > 1:
        return Heading()
    measure = measures[0] if measures else None
    if measure:
        text = re.sub(r"(?i)\b(overall|amount)\b", "", words.patterns[measure].sub("", text))
    text = " ".join(text.split()).strip(" -:,/()")
    if found := _QUARTER.fullmatch(text):
        year = int(found[1] or found[3] or NO_YEAR)
        return Heading(measure, date(year + 2000 * (year < 100), 3 * int(found[2]) - 2, 1), is_quarter=True)
    if day := _day(text, day_first):
        return Heading(measure, day)
    ends = re.split(r" ?[-\u2013] ?(?=[^\W\d])| [-\u2013] | to ", text)
    is_span = len(ends) == 2 and all(_day(end, day_first) for end in ends)
    return Heading(measure, is_whole=is_span or bool(_YEAR.fullmatch(text)) or words.names("total", text))


def _day(text: str, day_first: bool | None) -> date | None:
    if not text or (parse_number(text) and not re.fullmatch(r"\d\d\.20\d\d", text)):
        return None
    if text.rstrip(".").isalpha():
        return parse_date(f"{text} {NO_YEAR}")
    if len(re.findall(r"[^\W\d]{3,}", text)) > 1:
        return None
    # QuickBooks heads a month that is not over as "Dec 1-18, 2026".
    return parse_date(re.sub(r"(?<=[a-z] )1 ?- ?\d\d?,", "", text), day_first)


def with_plain_header(grid: Grid) -> tuple[Grid, str]:
    """The rows from the header on, with one row of headers and one column of labels; and the titles."""
    rows = grid.rows
    scores = [_score(row, grid) for row in rows[:_LOOK_AHEAD]]
    at = scores.index(max(scores))
    header, titles, body = rows[at], rows[:at], rows[at + 1 :]
    named = [cell for cell in header.cells if cell]
    if titles and len(set(named)) < len(named) and any(titles[-1].cells[1:]):
        header = _joined(titles.pop(), header)
    elif body and not any(body[0].cells[:1]) and all(heading_of(cell) for cell in body[0].cells if cell):
        header, body = _joined(header, body[0]), body[1:]
    header = _with_periods_carried(header, grid.spelling.day_first)
    # QuickBooks Desktop indents a label by moving it a column to the right.
    indent = next(place for place, cell in enumerate(header.cells) if cell)
    rows = [header, *body]
    if indent > 1 and all(sum(map(bool, row.cells[:indent])) <= 1 for row in body):
        rows = [Row(row.line, ["".join(row.cells[:indent]), *row.cells[indent:]]) for row in rows]
    return replace(grid, rows=rows), " ".join(cell for row in titles for cell in row.cells if cell)


def _with_periods_carried(header: Row, day_first: bool | None) -> Row:
    """In "Jan 26, Budget, Feb 26, Budget", each budget belongs to the period on its left."""
    cells, period = [], ""
    for cell in header.cells:
        heading = heading_of(cell, day_first)
        if heading and not heading.measure:
            period = cell
        cells.append(f"{period} {cell}".strip() if heading.measure and header.cells.count(cell) > 1 else cell)
    return Row(header.line, cells)


def _score(row: Row, grid: Grid) -> int:
    """How much it looks like a header."""
    if not any(row.cells[1:]):
        return -1
    lists = [vocabulary().columns, *vocabulary().columns.values(), *grid.spelling.columns.values()]
    known = {category_key(name) for names in lists for name in names}
    score = 0
    for cell in filter(None, row.cells[:60]):
        if category_key(without_unit(cell)) in known or heading_of(cell, grid.spelling.day_first):
            score += 2
        else:
            score += -3 if parse_number(cell) else 1
    return score


def _joined(upper: Row, lower: Row) -> Row:
    """A cell of the upper row spans the empty ones to its right, as merged cells are exported."""
    pairs = list(zip_longest(upper.cells, lower.cells, fillvalue=""))
    spanning: Iterable[str] = accumulate([above for above, _ in pairs], lambda last, cell: cell or last)
    cells = [
        f"{span} {below}".strip() if below else above
        for span, (above, below) in zip(spanning, pairs, strict=True)
    ]
    return Row(lower.line, cells)
