"""A table that has been read, and its columns as text, numbers and times."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict

from prao.tables import numbers
from prao.tables.faults import BadCell, BadFile
from prao.tables.moments import evident_order, moment_of


class Spelling(BaseModel):
    """What a file may leave open. Other keys are ignored, so settings and a job's data can be passed whole:

    Spelling.model_validate({**ctx.settings, **ctx.signal.data})
    """

    model_config = ConfigDict(frozen=True)

    encoding: str | None = None
    """Such as cp1252. By default it is detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file whose numbers could be read either way."""
    day_first: bool | None = None
    """Whether 01/02/2026 is 1 February, for a file whose dates could be read either way."""
    timezone: ZoneInfo = ZoneInfo("UTC")
    """The zone of times that name none."""
    sheet: str | None = None
    """The sheet of a workbook to read. By default it is the one with most of the wanted columns."""


@dataclass(frozen=True)
class Table:
    """What `read_table` returns. Each column is a list as long as `lines`.

    A column that the file lacks reads as all empty. `name` is the file's name, `separator` is what stood
    between its cells, and `spelling` is the one that it was read with.
    """

    name: str
    lines: list[int]
    """Where each row is in the file, for messages."""
    columns: dict[str, list[str]]
    """The columns that were asked for, under the names that were asked for."""
    others: dict[str, list[str]]
    """The rest, under their own headers."""
    headers: dict[str, str]
    """What the file calls each of `columns`."""
    notes: list[str]
    """What was guessed or left out, for a person to read."""
    separator: str
    spelling: Spelling
    _parsed: dict[str, list[numbers.Written | None]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def texts(self, column: str) -> list[str]:
        """Return the cells of `column` as text."""
        return self.columns.get(column) or self.others.get(column) or [""] * len(self)

    def records(self) -> list[dict[str, str]]:
        """Each row's cells as text, `others` included."""
        columns = self.others | self.columns
        return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]

    def decimals(self, column: str) -> list[Decimal | None]:
        """Return the cells of `column` as numbers, with None for an empty cell or n/a. 45% is 0.45.

        Raises BadFile for a cell that is not a number or is ambiguous. So do `dates` and `moments`.
        """
        with self._placing(column):
            written = self._numbers(column)
            mark = self.spelling.decimal or numbers.evident_mark(written) or self._shared_mark()
            return [one and numbers.value_of(one, mark, self.separator) for one in written]

    def currencies(self, column: str) -> set[str]:
        """Return the currency signs and codes that the amounts in `column` carry."""
        with self._placing(column):
            return {one.currency for one in self._numbers(column) if one and one.currency}

    def dates(self, column: str) -> list[date | None]:
        """Return the cells of `column` as the days that are written there. A month is its first day."""
        return [one and one.date() for one in self._times(column)]

    def moments(self, column: str) -> list[datetime | None]:
        """Return the cells of `column` as times. One that names no zone gets that of the spelling."""
        zone = self.spelling.timezone
        return [one.replace(tzinfo=zone) if one and not one.tzinfo else one for one in self._times(column)]

    def fault(self, index: int, what: str) -> BadFile:
        """Return an error to raise, which says `what` is wrong with row `index` and gives its line."""
        return BadFile(f"{self.name}, line {self.lines[index]}: {what}")

    def _numbers(self, column: str) -> list[numbers.Written | None]:
        if column not in self._parsed:
            self._parsed[column] = numbers.parse_column(self.texts(column))
        return self._parsed[column]

    def _shared_mark(self) -> str | None:
        marks = set()
        for column in self.columns:
            with suppress(BadCell):
                marks.add(numbers.evident_mark(self._numbers(column)))
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None

    def _times(self, column: str) -> list[datetime | None]:
        cells = self.texts(column)
        distinct = [cell for cell in dict.fromkeys(cells) if cell.lower() not in numbers.MISSING]
        day_first = self.spelling.day_first
        if day_first is None:
            day_first = evident_order(chain(distinct, *self.columns.values()))
        with self._placing(column):
            read = {cell: moment_of(cell, day_first) for cell in distinct}
        return list(map(read.get, cells))

    @contextmanager
    def _placing(self, column: str) -> Iterator[None]:
        try:
            yield
        except BadCell as error:
            index = self.texts(column).index(error.cell)
            raise self.fault(index, f"{self.headers.get(column, column)} {error}.") from None
