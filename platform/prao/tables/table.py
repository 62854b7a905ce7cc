"""A table that has been read, and its columns as text, numbers and times."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, field_validator

from prao.tables import numbers
from prao.tables.faults import BadCell, BadFile
from prao.tables.layouts import Layout
from prao.tables.moments import evident_order, moment_of

_MOST_SHOWN = 100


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
    columns: dict[str, list[str]] = {}
    """The header of any wanted column, given by hand: `{"total": "Brutto"}`. None says that the file has no
    such column. A list gives a header for each of several files."""

    @field_validator("columns", mode="before")
    @classmethod
    def _as_lists(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given or {}
        lists = {name: one if isinstance(one, list) else [one] for name, one in given.items()}
        return {name: [str(one) for one in headers if one is not None] for name, headers in lists.items()}

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


def lines_named(lines: Iterable[int]) -> str:
    """Return the numbers `lines` for a message, such as "line 2, 3, 5, 8, 9 and 12 more"."""
    ordered = sorted(lines)
    more = f" and {len(ordered) - 5:,} more" if len(ordered) > 5 else ""
    return f"line {', '.join(map(str, ordered[:5]))}{more}"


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
    unnamed: dict[str, list[str]] = field(default_factory=dict)
    """Columns that have cells and no header, under names such as "column A"."""
    totals: dict[int, str] = field(default_factory=dict)
    """The label of each row that was left out as a total, by its line."""
    layout: Layout | None = None
    """The known export that the file was recognised as."""
    _parsed: dict[str, list[numbers.Written | None]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def texts(self, column: str) -> list[str]:
        """Return the cells of `column` as text."""
        return (
            self.columns.get(column)
            or self.others.get(column)
            or self.unnamed.get(column)
            or [""] * len(self)
        )

    def column_report(self, **used: Collection[str]) -> dict[str, Any]:
        """Return which columns were used for what and which were ignored, to be put in a result.

        Each keyword in `used` is a purpose, with the headers that you have read for it yourself. It replaces
        the wanted column of that name.
        """
        read = {name: [header] for name, header in self.headers.items()} | used
        taken = {header for headers in read.values() for header in headers}
        ignored = [one for one in [*self.headers.values(), *self.unnamed, *self.others] if one not in taken]
        return {
            "file": self.name,
            **({"layout": self.layout.name} if self.layout else {}),
            "used": {name: ", ".join(_shown(headers)) for name, headers in read.items() if headers},
            "ignored": _shown(ignored),
        }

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
        if day_first is None and self.layout:
            day_first = self.layout.day_first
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


def _shown(headers: Collection[str]) -> list[str]:
    short = [header[:80] for header in headers]
    return (
        short if len(short) <= _MOST_SHOWN else [*short[:_MOST_SHOWN], f"{len(short) - _MOST_SHOWN:,} more"]
    )
