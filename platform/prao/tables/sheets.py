"""CSV as spreadsheets save it: any usual separator, perhaps with a title above the header."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from prao.base.values import MIB
from prao.tables.faults import BadLine

_SEPARATORS = ",;\t|"
LOOK_AHEAD = 50


class Row(NamedTuple):
    """One row of a file: the `line` on which it starts, and its `cells`."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """How many of its cells are not empty."""
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Sheet:
    separator: str
    titles: list[Row]
    header: Row
    rows: list[Row]


def read_sheet(text: str, is_known: Callable[[str], bool]) -> Sheet:
    """`is_known` tells a column's name from a title or a value. Raises BadLine."""
    separator, rows = split_rows(text, is_known)
    if not rows:
        raise BadLine(1, "there is no header")
    at = header_index(rows[:LOOK_AHEAD], is_known)
    return Sheet(separator, rows[:at], rows[at], rows[at + 1 :])


def split_rows(text: str, is_known: Callable[[str], bool]) -> tuple[str, list[Row]]:
    """The separator, and the rows that are not empty. Raises BadLine."""
    csv.field_size_limit(2 * MIB)
    if stated := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        separator, text = stated[1], text[stated.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda one: _fit(text[:MIB], one, is_known))
    return separator, list(_rows(text, separator, strict=True))


def header_index(rows: list[Row], is_known: Callable[[str], bool]) -> int:
    """Only a line that is clearly narrower than the table is a title: a wrong guess would drop a row."""
    widest = max(row.filled for row in rows)
    for index, row in enumerate(rows):
        known = sum(map(is_known, row.cells))
        if known == row.filled or row.filled > max(1, widest / 2):
            return index
        if known and row.filled > 1:
            return index
    return 0


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            advice = 'Close each quoted cell, and write a quote inside one as ""'
            raise BadLine(line, f"this is not CSV ({error}). {advice}") from None


def _fit(text: str, separator: str, is_known: Callable[[str], bool]) -> tuple[int, int, int]:
    """How well a separator explains the file: known columns, then rows as wide as the header, then width."""
    rows = list(islice(_rows(text, separator, strict=False), LOOK_AHEAD))
    if not rows:
        return (0, 0, 0)
    header = rows[header_index(rows, is_known)]
    alike = sum(len(row.cells) == len(header.cells) > 1 for row in rows)
    return (max(sum(map(is_known, row.cells)) for row in rows), alike, header.filled)
