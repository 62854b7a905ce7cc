"""One file, in whichever shape it came, as columns of amounts beside a column of categories.

Months may be rows or columns, and so may categories. Budget and actual may be columns, rows or whole files.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from prao.tables import BadFile, Grid, Row, Table, lines_named, parse_number, read_grid

from .amounts import Amounts, amounts_in, either, is_worded
from .headings import MEASURES, Measure, heading_of, with_plain_header, without_unit
from .sections import Kind, kinds_of_rows, side_named
from .terms import Terms
from .vocabulary import vocabulary

_LEFT_OUT = {"total": "a total", "result": "a profit or margin", "balance_sheet": "neither income nor a cost"}


@dataclass
class Report:
    table: Table
    titles: str
    categories: Sequence[str]
    amounts: list[Amounts]
    kinds: Sequence[Kind | None]
    row_measures: Sequence[Measure | None]
    """Where a column says of each row whether it is budget or actual."""
    used: dict[str, list[str]] = field(default_factory=dict)

    @property
    def measures(self) -> set[Measure]:
        return {one for one in (*(column.measure for column in self.amounts), *self.row_measures) if one}

    @property
    def is_open(self) -> bool:
        """Whether it has amounts of which it does not say what they are."""
        return not any(self.row_measures) and any(not column.measure for column in self.amounts)

    def hold(self, measure: Measure) -> None:
        self.amounts = [replace(column, measure=column.measure or measure) for column in self.amounts]

    def column_report(self) -> dict[str, Any]:
        used: dict[str, list[str]] = {name: [] for name in (*MEASURES, "amount", "debit", "credit", "type")}
        for column in self.amounts:
            used[column.measure or "amount"].append(column.header)
        return self.table.column_report(
            **(used | {name: used.get(name, []) + one for name, one in self.used.items()})
        )


def read_report(raw: bytes, name: str, terms: Terms, *, one_of_several: bool) -> Report:
    """Raises BadFile."""
    grid = read_grid(raw, name, vocabulary(), required=["category", *MEASURES], spelling=terms)
    grid, titles = with_plain_header(grid)
    turned = _with_categories_in_rows(grid)
    table = _table(turned or grid, one_of_several)
    if turned:
        table = replace(table, layout=_table(grid, one_of_several).layout)
    category = _category_column(table)
    amounts, used = amounts_in(table, titles, terms)
    labels = [" ".join(label.split()) for label in table.texts(category)]
    if not any(labels):
        raise BadFile(
            f"{name} has nothing in its column {table.headers.get(category, category)}. Fill it in."
        )
    used["category"] = ["the header"] if turned else [table.headers.get(category, category)]
    worded = [one for one in ["type", *table.others, *table.unnamed] if one != category]
    types = next((one for one in worded if _holds_types(table, one)), "")
    scenarios = next((one for one in worded if _holds_measures(table.texts(one))), "")
    for purpose, column in (("type", types), ("budget or actual", scenarios)):
        used[purpose] = [table.headers.get(column, column)] if column else []
    kinds = kinds_of_rows(table, labels, [one.values for one in amounts], table.texts(types))
    for kind, what in _LEFT_OUT.items():
        if lines := [line for line, its in zip(table.lines, kinds, strict=True) if its == kind]:
            table.notes.append(f"Left out as {what}: {lines_named(lines)}.")
    measures = [heading_of(cell).measure for cell in table.texts(scenarios)] if scenarios else []
    return Report(table, titles, labels, amounts, kinds, measures, used)


def _table(grid: Grid, one_of_several: bool) -> Table:
    """Columns of amounts are asked for by their own headers too, so that totals are checked against them."""
    words = vocabulary()
    headers = [cell for cell in grid.rows[0].cells if heading_of(cell, grid.spelling.day_first)]
    plain = grid.table(words, header_at=0, one_of_several=one_of_several)
    if not (further := [one for one in headers if one in plain.others]):
        return plain
    wider = words.model_copy(update={"columns": words.columns | {f"={one}": [] for one in further}})
    table = grid.table(wider, header_at=0, one_of_several=one_of_several)
    moved = {table.headers[key]: cells for key, cells in table.columns.items() if key.startswith("=")}
    headers_kept = {key: header for key, header in table.headers.items() if not key.startswith("=")}
    columns = {key: table.columns[key] for key in headers_kept}
    return replace(table, columns=columns, headers=headers_kept, others=moved | table.others)


def _with_categories_in_rows(grid: Grid) -> Grid | None:
    """Turns a table that has a row for each month and a column for each category, as AWS Cost Explorer's."""
    header, *body = grid.rows
    words, names = vocabulary(), list(map(without_unit, header.cells[1:]))
    dated = [row for row in body if not words.names("total", row.cells[0])]
    if not dated or any(heading_of(name).measure or name.lower() in ("amount", "cost") for name in names):
        return None
    if not all(heading_of(row.cells[0], grid.spelling.day_first).day for row in dated):
        return None
    if not all(parse_number(cell) for row in dated for cell in row.cells[1:] if cell):
        return None
    rows = [Row(header.line, ["category", *(row.cells[0] for row in dated)])]
    for place, name in enumerate(names, 1):
        # The unit stays with the amounts, where the currency is looked for.
        unit = header.cells[place].removeprefix(name).strip(" ()[]")
        cells = (row.cells[place] if place < len(row.cells) else "" for row in dated)
        if not words.names("total", name):
            rows.append(Row(header.line, [name, *(cell and f"{cell} {unit}".strip() for cell in cells)]))
    note = f"{grid.name} has a column for each category, and its totals were left out."
    return replace(grid, rows=rows, notes=[*grid.notes, note])


def _category_column(table: Table) -> str:
    """In a report it often has no header. Else it is the one whose header holds one of the usual names."""
    if "category" in table:
        return "category"
    worded = [name for name, cells in (table.unnamed | table.others).items() if is_worded(cells)]
    usual = "|".join(["category", *vocabulary().columns["category"]])
    named = [name for name in worded if re.search(rf"\b({usual})\b", name.replace("_", " "), re.IGNORECASE)]
    found = named or [name for name in worded if name in table.unnamed] or worded
    if len(found) != 1:
        could = f"Could it be {either(found)}? " if found else ""
        raise BadFile(
            f"{table.name} has no category column. {could}Say which it is with the setting "
            "`columns: {category: HEADER}`."
        )
    return found[0]


def _holds_types(table: Table, column: str) -> bool:
    """Whether it says of each row if it is income or a cost. Under another header, it must have both."""
    if table.spelling.columns.get("type") == [] or len(values := set(table.texts(column))) > 30:
        return False
    sides = set(map(side_named, values))
    return bool(sides - {None}) if column == "type" else sides >= {"income", "costs"}


def _holds_measures(cells: Sequence[str]) -> bool:
    values = set(cells) - {""}
    return len(values) < 5 and {heading_of(one).measure for one in values} >= set(MEASURES)
