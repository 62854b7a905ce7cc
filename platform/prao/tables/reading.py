"""From a file's bytes to a Table."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from prao.tables.asides import asides
from prao.tables.decoding import decode_text
from prao.tables.faults import BadFile, BadLine
from prao.tables.headers import Wanted
from prao.tables.numbers import Exact
from prao.tables.sheets import LOOK_AHEAD, Row, header_index, split_rows
from prao.tables.table import Spelling, Table
from prao.tables.workbooks import is_workbook, workbook_sheets

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]")


def read_table(
    raw: bytes,
    name: str,
    columns: Mapping[str, Sequence[str]] | None = None,
    *,
    required: Collection[str] = (),
    spelling: Spelling | None = None,
) -> Table:
    """Read a CSV file or a workbook as a Table. Raises BadFile, with the line and the cause.

    - `raw` is the file's content, and `name` is what messages call it.
    - `columns` maps each column that you want to the other names that it may have, the likeliest first. Case,
      accents, punctuation and a unit such as (EUR) make no difference to a name.
    - `required` names the columns without which the file is refused.
    - `spelling` settles what the file leaves open, such as the order of day and month.
    """
    wanted, spelling = Wanted(columns or {}, required), spelling or Spelling()
    notes: list[str] = []
    try:
        if is_workbook(raw):
            separator, rows = "", _best_sheet(raw, name, wanted, spelling, notes)
        else:
            text = decode_text(raw, name, spelling.encoding, notes.append)
            if re.match(r'\s*(<[!?a-zA-Z]|\{\s*"|\[\s*[{\[])', text):
                raise BadFile(f"{name} is HTML, XML or JSON, not a table. Save it as CSV or XLSX.")
            separator, rows = split_rows(text, wanted.is_known)
        if not rows:
            raise BadFile(f"{name} is empty. Export it again, with a header and a row for each entry.")
        for row in rows:
            row.cells[:] = map(_clean, row.cells)
        at = _header_at(rows, wanted)
        header, places = rows[at], wanted.places(rows[at])
        body = _data_rows(header, rows[at + 1 :], list(places.values()), notes)
    except BadLine as error:
        raise BadFile(f"{name}, {error}.") from None
    if not body:
        raise BadFile(f"{name} has a header on line {header.line} and no rows below it. Export it again.")

    def column(place: int) -> list[str]:
        return [row.cells[place] if place < len(row.cells) else "" for row in body]

    return Table(
        name=name,
        lines=[row.line for row in body],
        columns={key: column(place) for key, place in places.items()},
        others={
            cell: column(at) for at, cell in enumerate(header.cells) if cell and at not in places.values()
        },
        headers={key: header.cells[place] for key, place in places.items()},
        notes=notes,
        separator=separator,
        spelling=spelling,
    )


def _clean(cell: str) -> str:
    if isinstance(cell, Exact):
        return cell
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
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


def _data_rows(header: Row, rows: list[Row], places: list[int], notes: list[str]) -> list[Row]:
    rows = [row for row in rows if any(row.cells)]
    left_out = dict(asides(header, rows, places))
    for what in dict.fromkeys(left_out.values()):
        lines = sorted(line for line, kind in left_out.items() if kind == what)
        more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
        notes.append(f"Left out as {what}: line {', '.join(map(str, lines[:5]))}{more}.")
    body = [row for row in rows if row.line not in left_out]
    width = len(header.cells)
    if wide := next((row for row in body if any(row.cells[width:])), None):
        stray = next(filter(None, wide.cells[width:]))[:40]
        raise BadLine(wide.line, f'"{stray}" is beyond the last column. Quote cells that hold the separator')
    return body
