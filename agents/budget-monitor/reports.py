"""One file, in whichever shape it came, as columns of amounts beside a column of categories.

Months may be rows or columns, and so may categories. Budget and actual may be columns, rows or whole files.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from prao.tables import BadFile, Grid, Table, lines_named, read_grid

from .amounts import Amounts, amounts_in, either, is_worded
from .headings import MEASURES, Measure, heading_of, with_plain_header
from .pivots import unpivoted
from .sections import Kind, kinds_of_rows, side_named, unnamed_totals
from .terms import Terms
from .vocabulary import bare, vocabulary

_LEFT_OUT = {
    "total": "a total",
    "result": "a profit or margin",
    "balance_sheet": "neither income nor a cost",
    "unwanted": "listed in `leave_out`",
}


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
            headers = used[column.measure or "amount"]
            headers += [] if column.header in headers else [column.header]
        return self.table.column_report(
            **(used | {name: used.get(name, []) + one for name, one in self.used.items()})
        )


def read_report(raw: bytes, name: str, terms: Terms, *, one_of_several: bool) -> Report:
    """Raises BadFile."""
    grid = read_grid(raw, name, vocabulary(), required=["category", *MEASURES], spelling=terms)
    grid, titles = with_plain_header(grid)
    if turned := unpivoted(grid):
        return _turned_report(grid, *turned, titles=titles, terms=terms)
    table = _table(grid, one_of_several)
    category = _category_column(table)
    amounts, used = amounts_in(table, titles, terms)
    labels = [" ".join(label.split()) for label in table.texts(category)]
    if not any(labels):
        raise BadFile(
            f"{name} has nothing in its column {table.headers.get(category, category)}. Fill it in."
        )
    if (table.layout or category != "category") and sum(
        bool(heading_of(label).day) for label in labels[:50]
    ) > max(1, len(labels[:50]) / 2):
        raise BadFile(
            f"{name} has dates where its categories should be. Name the right column with the setting "
            "`columns: {category: HEADER}`."
        )
    used["category"] = [table.headers.get(category, category)]
    worded = [one for one in ["type", *table.others, *table.unnamed] if one != category]
    types = next((one for one in worded if _holds_types(table, one)), "")
    scenarios = next((one for one in worded if _holds_measures(table.texts(one))), "")
    for purpose, column in (("type", types), ("budget or actual", scenarios)):
        used[purpose] = [table.headers.get(column, column)] if column else []
    values, unwanted = [one.values for one in amounts], set(map(bare, terms.leave_out))
    if names := _column_of_names(table, labels):
        used["account name"] = [names]
        kinds = kinds_of_rows(table, table.texts(names), values, table.texts(types))
        for at, account in enumerate(table.texts(names)):
            kinds[at] = kinds[at] or ("income" if vocabulary().names("income_category", account) else None)
    else:
        kinds = kinds_of_rows(table, labels, values, table.texts(types))
    kinds = [
        "unwanted" if unwanted and bare(label) in unwanted else kind
        for label, kind in zip(labels, kinds, strict=True)
    ]
    table.notes.extend(
        f'"{labels[at][:60]}" equals the sum of rows above it. If it is a subtotal, list it in `leave_out`.'
        for at in unnamed_totals(kinds, values)[:5]
    )
    for kind, what in _LEFT_OUT.items():
        if lines := [line for line, its in zip(table.lines, kinds, strict=True) if its == kind]:
            table.notes.append(f"Left out as {what}: {lines_named(lines)}.")
    measures = [heading_of(cell).measure for cell in table.texts(scenarios)] if scenarios else []
    return Report(table, titles, labels, amounts, kinds, measures, used)


def _turned_report(
    grid: Grid, long: Grid, used: dict[str, list[str]], *, titles: str, terms: Terms
) -> Report:
    table = long.table(vocabulary(), header_at=0)
    amounts, _ = amounts_in(table, titles, terms)
    # So that the report of its columns speaks of the file's own.
    headers = filter(None, grid.rows[0].cells)
    others, layout = (
        {header: [""] * len(table) for header in headers},
        grid.table(vocabulary(), header_at=0).layout,
    )
    table = replace(table, headers={}, others=others, layout=layout)
    amounts = [replace(amounts[0], header="each category's column")]
    return Report(table, titles, table.texts("category"), amounts, [None] * len(table), [], used)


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


def _column_of_names(table: Table, labels: Sequence[str]) -> str | None:
    """Where the categories are accounts' numbers, only their names say which are income."""
    if is_worded(labels):
        return None
    return next((one for one in table.others if vocabulary().mentions("description", one)), None)


def _holds_types(table: Table, column: str) -> bool:
    """Whether it says of each row if it is income or a cost. Under another header, it must have both."""
    if table.spelling.columns.get("type") == [] or len(values := set(table.texts(column))) > 30:
        return False
    sides = set(map(side_named, values))
    return bool(sides - {None}) if column == "type" else sides >= {"income", "costs"}


def _holds_measures(cells: Sequence[str]) -> bool:
    values = set(cells) - {""}
    return len(values) < 5 and {heading_of(one).measure for one in values} >= set(MEASURES)
