"""A table with a row for each month and a column for each category, as AWS Cost Explorer exports it."""

from dataclasses import replace

from prao.tables import BadFile, Grid, Row, lines_named, parse_date, parse_number

from .headings import heading_of, without_unit
from .vocabulary import category_key, vocabulary


def unpivoted(grid: Grid) -> tuple[Grid, dict[str, list[str]]] | None:
    """As rows of category, date and amount, and the headers used for those. None if it is no such table."""
    header, words = grid.rows[0], vocabulary()
    body = [Row(row.line, row.cells + [""] * len(header.cells)) for row in grid.rows[1:]]
    amounts = {category_key(one) for key in ("amount", "debit") for one in [key, *words.columns[key]]}
    if grid.spelling.columns or any(
        heading_of(name).measure or heading_of(name).day or category_key(without_unit(name)) in amounts
        for name in header.cells
    ):
        return None
    places = range(len(header.cells))
    when = next((at for at in places if _holds_dates([row.cells[at] for row in body], first=at == 0)), None)
    if when is None:
        return None
    dated = [row for row in body if _is_date(row.cells[when])]
    filled = [at for at in places if at != when and any(row.cells[at] for row in dated)]
    numeric = [at for at in filled if any(parse_number(row.cells[at]) for row in dated)]
    usual = set(map(category_key, ["category", *words.columns["category"]]))
    categories = [
        at for at in numeric if header.cells[at] and not words.names("total", without_unit(header.cells[at]))
    ]
    if not categories or any(category_key(header.cells[at]) in usual for at in filled if at not in numeric):
        return None
    others = [row for row in body if not _is_date(row.cells[when])]
    for row in others:
        label = row.cells[when]
        if (
            label
            and not words.names("total", label)
            and any(parse_number(row.cells[at]) for at in categories)
        ):
            raise BadFile(
                f'{grid.name}, line {row.line}: "{label[:60]}" is no date and no total. Correct it.'
            )
    rows = [Row(header.line, ["category", "date", "amount"])]
    for at in categories:
        name = without_unit(header.cells[at])
        unit = header.cells[at][len(name) :].strip(" ()[]\uff08\uff09")
        for row in (row for row in dated if row.cells[at]):
            written = parse_number(row.cells[at])
            amount = f"{row.cells[at]} {unit}" if unit and written and not written.currency else row.cells[at]
            rows.append(Row(row.line, [name, row.cells[when], amount]))
    notes = [f"Left out for want of a date: {lines_named(row.line for row in others)}."] if others else []
    used = {"date": [header.cells[when]], "category": [header.cells[at] for at in categories]}
    return replace(grid, rows=rows, notes=[*grid.notes, *notes]), used


def _is_date(cell: str) -> bool:
    return bool(parse_date(cell, True) or parse_date(cell, False) or heading_of(cell).day)


def _holds_dates(cells: list[str], *, first: bool) -> bool:
    """A spreadsheet's count of days looks like an amount, so it counts only in the first column."""
    sample = [cell for cell in cells[:50] if cell]
    dates = [
        cell for cell in sample if _is_date(cell) and (not parse_number(cell) or (first and cell[:1] == "4"))
    ]
    return len(dates) >= max(1, len(sample) / 2)
