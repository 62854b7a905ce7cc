"""From a file's bytes to a Table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from prao.tables.asides import TOTAL, asides
from prao.tables.decoding import decode_text
from prao.tables.faults import BadFile, BadLine
from prao.tables.headers import Wanted, listed
from prao.tables.layouts import Layouts
from prao.tables.numbers import Exact
from prao.tables.sheets import LOOK_AHEAD, Row, header_index, split_rows
from prao.tables.table import Spelling, Table, lines_named
from prao.tables.workbooks import is_workbook, workbook_sheets

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]")

Columns = Layouts | Mapping[str, Sequence[str]] | None


def read_table(
    raw: bytes,
    name: str,
    columns: Columns = None,
    *,
    required: Collection[str] = (),
    spelling: Spelling | None = None,
) -> Table:
    """Read a CSV file or a workbook as a Table. Raises BadFile, with the line and the cause.

    - `raw` is the file's content, and `name` is what messages call it.
    - `columns` maps each column that you want to the other names that it may have, the likeliest first, or is
      a `Layouts`. Case, accents, punctuation and a unit such as (EUR) make no difference to a name.
    - `required` names the columns without which the file is refused.
    - `spelling` settles what the file leaves open, such as the order of day and month.
    """
    return read_grid(raw, name, columns, required=required, spelling=spelling).table(
        columns, required=required
    )


def read_grid(
    raw: bytes,
    name: str,
    columns: Columns = None,
    *,
    required: Collection[str] = (),
    spelling: Spelling | None = None,
) -> "Grid":
    """Read a file as bare rows, for a report that must be reshaped before it is a table. Raises BadFile.

    `raw`, `name` and `spelling` are as for `read_table`. Here `columns` and `required` only help to choose
    the separator and the sheet.
    """
    spelling = spelling or Spelling()
    wanted = _wanted(columns, required, spelling)
    notes: list[str] = []
    if is_workbook(raw):
        separator, rows = "", _best_sheet(raw, name, wanted, spelling, notes)
    else:
        text = decode_text(raw, name, spelling.encoding, notes.append)
        if re.match(r'\s*(<[!?a-zA-Z]|\{\s*"|\[\s*[{\[])', text):
            raise BadFile(f"{name} is HTML, XML or JSON, not a table. Save it as CSV or XLSX.")
        try:
            separator, rows = split_rows(text, wanted.is_known)
        except BadLine as error:
            raise BadFile(f"{name}, {error}.") from None
    for row in rows:
        row.cells[:] = map(_clean, row.cells)
    if not (rows := [row for row in rows if any(row.cells) and not row.cells[0].startswith("```")]):
        raise BadFile(f"{name} is empty. Export it again, with a header and a row for each entry.")
    return Grid(name, rows, notes, separator, spelling)


@dataclass(frozen=True)
class Grid:
    """What `read_grid` returns. Reshape it with `dataclasses.replace`, and then call `table`.

    `name`, `notes`, `separator` and `spelling` are as in a Table.
    """

    name: str
    rows: list[Row]
    """Every row that is not empty, titles included."""
    notes: list[str]
    separator: str
    spelling: Spelling

    def table(
        self,
        columns: Columns = None,
        *,
        required: Collection[str] = (),
        header_at: int | None = None,
        one_of_several: bool = False,
    ) -> Table:
        """Return the rows below the header as a Table. `columns` and `required` are as for `read_table`.

        `header_at` is the header's index in `rows`, if you know it. With `one_of_several`, a header that the
        spelling's `columns` names may be in another file, so its absence is a note and not an error.
        """
        wanted, notes = _wanted(columns, required, self.spelling), list(self.notes)
        at = _header_at(self.rows, wanted) if header_at is None else header_at
        written, below = self.rows[at], self.rows[at + 1 :]
        names = [cell or _letters(place) for place, cell in enumerate(written.cells)]
        header = Row(written.line, names)
        for given in wanted.unmatched(header):
            lacks = f'{self.name} has no column "{given[:60]}", which the setting `columns` names.'
            if not one_of_several:
                raise BadFile(f"{lacks} It has: {listed(written)}.")
            notes.append(lacks)
        try:
            places = wanted.places(header if wanted.by_hand else written)
            body, totals = _data_rows(written, below, list(places.values()), notes)
        except BadLine as error:
            raise BadFile(f"{self.name}, {error}.") from None
        if not body:
            raise BadFile(
                f"{self.name} has a header on line {header.line} and no rows below it. Export it again."
            )

        def column(place: int) -> list[str]:
            return [row.cells[place] if place < len(row.cells) else "" for row in body]

        rest = {place: name for place, name in enumerate(_told_apart(names)) if place not in places.values()}
        unnamed = {name: column(place) for place, name in rest.items() if not written.cells[place]}
        return Table(
            name=self.name,
            lines=[row.line for row in body],
            columns={key: column(place) for key, place in places.items()},
            others={name: column(place) for place, name in rest.items() if written.cells[place]},
            headers={key: names[place] for key, place in places.items()},
            notes=notes,
            separator=self.separator,
            spelling=self.spelling,
            unnamed={name: cells for name, cells in unnamed.items() if any(cells)},
            totals=totals,
            layout=wanted.layout(written),
        )


def _wanted(columns: Columns, required: Collection[str], spelling: Spelling) -> Wanted:
    if not isinstance(columns, Layouts):
        columns = Layouts(columns={name: list(others) for name, others in (columns or {}).items()})
    return Wanted(columns, required, spelling.columns)


def _letters(place: int) -> str:
    """What a spreadsheet calls a column that has no header."""
    first, last = divmod(place, 26)
    return (
        f"column {chr(64 + first) if first else ''}{chr(65 + last)}" if first <= 26 else f"column {place + 1}"
    )


def _told_apart(names: list[str]) -> list[str]:
    """The second column called CPU becomes `CPU #2`."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return unique


def _clean(cell: str) -> str:
    if isinstance(cell, Exact):
        return cell
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).replace("\xa0", " ")
    # ="01042" is how exports stop a spreadsheet from dropping the zero.
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell.strip()


def _header_at(rows: list[Row], wanted: Wanted) -> int:
    top = rows[:LOOK_AHEAD]
    usual = header_index(top, wanted.is_known)
    return max([usual, *range(len(top))], key=lambda at: (wanted.fit(top[at]), top[at].filled > 1))


def _best_sheet(raw: bytes, name: str, wanted: Wanted, spelling: Spelling, notes: list[str]) -> list[Row]:
    """The first that has the most of the wanted columns."""
    sheets = [(title, rows) for title, rows in workbook_sheets(raw, name, spelling.sheet) if rows]
    if not sheets:
        return []
    title, rows = max(sheets, key=lambda sheet: wanted.fit(sheet[1][_header_at(sheet[1], wanted)]))
    if len(sheets) > 1:
        notes.append(f'Only the sheet "{title}" of {name} was read. Set `sheet` to read another.')
    return rows


def _data_rows(
    header: Row, rows: list[Row], places: list[int], notes: list[str]
) -> tuple[list[Row], dict[int, str]]:
    """The data, and the label of each total by its line."""
    left_out = dict(asides(header, rows, places))
    for what in dict.fromkeys(left_out.values()):
        notes.append(f"Left out as {what}: {lines_named(n for n in left_out if left_out[n] == what)}.")
    body = [row for row in rows if row.line not in left_out]
    width = len(header.cells)
    if wide := next((row for row in body if any(row.cells[width:])), None):
        stray = next(filter(None, wide.cells[width:]))[:40]
        raise BadLine(wide.line, f'"{stray}" is beyond the last column. Quote cells that hold the separator')
    return body, {row.line: next(filter(None, row.cells)) for row in rows if left_out.get(row.line) == TOTAL}
