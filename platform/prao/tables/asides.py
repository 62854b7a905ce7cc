"""Rows below the header that are not data: units, repeated headers, totals and footers."""

import re
from collections.abc import Iterator
from decimal import Decimal

from prao.tables import numbers
from prao.tables.sheets import Row

TOTAL = "a total"
_TOTAL = (
    r"(?:grand |sub[- ]?|sous-|overall )?(?:totals?|totale|totaal|totalt|totaux)|sum|suma|summa|summe"
    r"|gesamt(?:summe|ergebnis)?|zwischensumme|insgesamt|razem|итого|всего|合计|总计|合計|小計|합계"
)
_OF_ALL = r"général|general|geral|all|budget|amount|costs?|expenses?|expenditures?|spend(?:ing)?|\(.*\)"
_SURE = re.compile(rf"\W*(?:{_TOTAL})(?: (?:{_OF_ALL}))?\W*", re.IGNORECASE)
_PERHAPS = re.compile(rf"\W*(?:{_TOTAL})\b.*|.*\b(?:{_TOTAL})\W*", re.IGNORECASE)
_SECTION = 200
"""How many rows a subtotal may span, unless it runs from the top or from the total before."""


def asides(header: Row, rows: list[Row], wanted: list[int]) -> Iterator[tuple[int, str]]:
    """The line of each, and what it is. `wanted` are the places of the columns that will be read."""
    start, end = 0, len(rows)
    if len(rows) > 1 and _is_units(rows[0], rows[1]):
        start = 1
        yield rows[0].line, "units"
    for row in _footer(header, rows):
        end -= 1
        yield row.line, "a footer"
    sums = _Sums(wanted)
    for row in rows[start:end]:
        if row.cells == header.cells:
            yield row.line, "a repeated header"
        elif _is_total(row, sums, last=row is rows[end - 1]):
            sums.close_section()
            yield row.line, TOTAL
        else:
            sums.rows.append(row)


def _is_units(row: Row, below: Row) -> bool:
    """Words, and only above figures. One word above "4000 Sales" is the heading of a section."""
    if row.filled == 1 and any(
        cell and re.search(r"[^\W\d]{4}", under) for cell, under in zip(row.cells, below.cells, strict=False)
    ):
        return False
    pairs = [(cell, under) for cell, under in zip(row.cells, below.cells, strict=False) if cell]
    in_words = all(not re.search(r"\d", cell) and cell.lower() not in ("n/a", "nan") for cell, _ in pairs)
    return in_words and all(numbers.parse(under) or under[:2].isdigit() for _, under in pairs)


def _footer(header: Row, rows: list[Row]) -> list[Row]:
    """Lone cells at the end, that have no separators or stand apart from the table."""
    start = len(rows)
    while header.filled > 1 and start > 1 and rows[start - 1].filled == 1:
        start -= 1
    for at in range(start, len(rows)):
        if len(rows[at].cells) == 1 or (header.filled > 2 and rows[at].line > rows[at - 1].line + 1):
            return rows[at:]
    return []


def _is_total(row: Row, sums: "_Sums", *, last: bool) -> bool:
    """Total Rewards is a category and Total a company, so the rest of the row has to agree."""
    label = next(cell for cell in row.cells if cell)
    if not _PERHAPS.fullmatch(label[:100]):
        unlabelled = last and not row.cells[0] and len(sums.rows) > 1 and _only_figures(row, "")
        return unlabelled and sums.add_up_to(row, from_top=True)
    return _only_figures(row, label) and bool(_SURE.fullmatch(label) or sums.add_up_to(row, from_top=False))


def _only_figures(row: Row, label: str) -> bool:
    rest = (cell for cell in row.cells if cell != label and cell.lower() not in numbers.MISSING)
    return all(numbers.parse(cell) or re.fullmatch(rf"{numbers.CURRENCY}|#.*[!?]", cell) for cell in rest)


class _Sums:
    """Running sums of the data rows, under each decimal mark, worked out only when a row may be a total."""

    def __init__(self, places: list[int]) -> None:
        self.rows: list[Row] = []
        self._section = 0
        self._running = {(place, mark): [Decimal(0)] for place in places for mark in ".,"}

    def close_section(self) -> None:
        self._section = len(self.rows)

    def add_up_to(self, total: Row, *, from_top: bool) -> bool:
        end = len(self.rows)
        starts = [0] if from_top else [self._section, 0, *range(max(0, end - _SECTION), end)]
        for mark in ".,":
            stated = {place: _value(total, place, mark) for place, _ in self._running}
            checks = [(self._up_to_date(place, mark), value) for place, value in stated.items() if value]
            for start in starts if checks else ():
                # Each row may have been rounded for show.
                slack = Decimal("0.5") * (end - start)
                if start < end and all(
                    abs(sums[end] - sums[start] - value) <= min(slack, abs(value) / 1000)
                    for sums, value in checks
                ):
                    return True
        return False

    def _up_to_date(self, place: int, mark: str) -> list[Decimal]:
        sums = self._running[place, mark]
        for row in self.rows[len(sums) - 1 :]:
            sums.append(sums[-1] + (_value(row, place, mark) or 0))
        return sums


def _value(row: Row, place: int, mark: str) -> Decimal | None:
    written = numbers.parse(row.cells[place]) if place < len(row.cells) else None
    return written and (written.point if mark == "." else written.comma)
