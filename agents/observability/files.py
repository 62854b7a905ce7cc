"""Series from a table: a `value` column, perhaps with `service` and `metric`, or else a column for each."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import islice
from typing import Any

from prao.tables import BadFile, Grid, Row, Spelling, Table, lines_named, parse_date, parse_number, read_grid

from .series import Series, service_name
from .units import Quantities, Vocabulary, split_unit

_LARGEST = 1e100
_LOOK_AHEAD = 50


@dataclass
class Reading:
    series: list[Series] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was guessed or left out."""
    columns: list[dict[str, Any]] = field(default_factory=list)
    """For each file, which columns were used for what."""


def read_series(raw: bytes, name: str, spelling: Spelling, *, one_of_several: bool = False) -> Reading:
    """Raises BadFile."""
    vocabulary = Vocabulary.load()
    grid = read_grid(raw, name, vocabulary, required=["timestamp"], spelling=spelling)
    table = _with_whole_times(_table(grid, vocabulary, one_of_several))
    numeric = [column for column in table.others if _has_numbers(table, column)]
    measured = (
        ["value"] if "value" in table else [one for one in numeric if one not in vocabulary.not_measured]
    )
    telling, labels = _labels(table, [column for column in table.others if column not in measured], numeric)
    quantities, times = (
        Quantities(table, measured, vocabulary),
        [one.timestamp() if one else None for one in table.moments("timestamp")],
    )
    places = list(zip(times, table.texts("service"), labels, strict=True))
    points: dict[tuple[str, str, str], list[tuple[float, int, Decimal]]] = defaultdict(list)
    blank = 0
    for column in measured:
        for row, number in enumerate(quantities.numbers(column)):
            at, service, label = places[row]
            if number is None:
                blank += 1
            elif at is None:
                raise table.fault(row, "this value has no timestamp. Give it one, or remove the row.")
            elif abs(number) > _LARGEST:
                raise table.fault(row, f"{number:.3g} is too large. Give the values in a larger unit.")
            else:
                metric = label if column == "value" and "metric" in table else f"{column} {label}".strip()
                points[column, metric, service_name(service)].append((at, row, number))
    if not points:
        raise BadFile(
            f"{name} has no values. Give it the columns timestamp and value, with a row a point, or name "
            "them with the setting `columns: {timestamp: HEADER, value: HEADER}`."
        )
    report = table.column_report(series=telling, **({} if "value" in table else {"value": measured}))
    reading, repeated = Reading([], list(table.notes), [report]), 0
    for (column, metric, service), its in points.items():
        its.sort()
        values, unit = quantities.in_one_unit(column, [(row, number) for _, row, number in its])
        series = Series(metric, service, [at for at, _, _ in its], values)
        reading.series.append(series)
        repeated += len(its) - len(set(series.times))
        if unit is not None and len(reading.notes) < 20:
            reading.notes.append(
                f"{series.name} has several units. Its values are given in {unit or 'ones'}."
            )
    if blank:
        reading.notes.append(f"Empty values in {name} were passed over: {blank:,}.")
    if repeated:
        reading.notes.append(
            f"Points in {name} that repeat a time were kept in one series: {repeated:,}. If a column tells "
            "them apart, name it with the setting `columns: {metric: HEADER}`."
        )
    return reading


def _table(grid: Grid, vocabulary: Vocabulary, one_of_several: bool) -> Table:
    # InfluxDB repeats its annotations above each series.
    rows = [row for row in grid.rows if row.cells[0] not in ("#group", "#datatype", "#default")]
    grid = replace(grid, rows=rows or grid.rows)
    reshaped = None if "timestamp" in grid.spelling.columns else _under_any_header(grid, vocabulary)
    try:
        table = grid.table(vocabulary, required=["timestamp"], one_of_several=one_of_several)
        # A label such as "Start time" may have been taken for the header.
        if not reshaped or re.search(r"\d", table.texts("timestamp")[0] or "0"):
            return table
    except BadFile:
        if not reshaped:
            raise
    grid, called = reshaped
    table = grid.table(vocabulary, required=["timestamp"], header_at=0, one_of_several=one_of_several)
    return replace(table, headers=table.headers | {"timestamp": called})


def _under_any_header(grid: Grid, vocabulary: Vocabulary) -> tuple[Grid, str] | None:
    """For rows of a time and numbers, whatever stands above them. Also gives the header of the times."""
    points = ((at, place) for at, row in enumerate(grid.rows[:_LOOK_AHEAD]) for place in _times_in(row))
    if not (first := next(points, None)):
        return None
    start, when = first
    above, width = grid.rows[:start], len(grid.rows[start].cells)
    known = [row for name in vocabulary.header_rows for row in above if row.cells[0].lower() == name.lower()]
    telling = (
        row
        for row in [*known, *reversed(above)]
        if len({*row.cells[:when], *row.cells[when + 1 :]} - {""}) == width - 1
    )
    header = next(telling, Row(0, [f"column {place}" for place in range(1, width + 1)]))
    names = [*header.cells[:when], "timestamp", *header.cells[when + 1 :]]
    labels = [row.line for row in above if row is not header]
    notes = [*grid.notes, *([f"Left out as labels: {lines_named(labels)}."] if labels else [])]
    rows = [Row(header.line, names), *grid.rows[start:]]
    return replace(grid, rows=rows, notes=notes), "".join(
        header.cells[when : when + 1]
    ) or f"column {when + 1}"


def _times_in(row: Row) -> list[int]:
    """The places of its times, if it also has a number. A small number is no time."""
    numbers = [at for at, cell in enumerate(row.cells[:20]) if parse_number(split_unit(cell)[0])]
    return [
        at
        for at, cell in enumerate(row.cells[:20])
        if set(numbers) - {at}
        and (len(cell) >= 10 or at not in numbers)
        and (parse_date(cell, day_first=True) or parse_date(cell, day_first=False))
    ]


def _has_numbers(table: Table, column: str) -> bool:
    return any(parse_number(split_unit(cell)[0]) for cell in islice(filter(None, table.texts(column)), 100))


def _labels(table: Table, unused: list[str], numeric: list[str]) -> tuple[list[str], list[str]]:
    """The columns that tell series apart, and each row's label.

    A column such as `host` does so if rows share their times. Else it is only a remark.
    """
    keys = list(zip(table.texts("timestamp"), table.texts("service"), table.texts("metric"), strict=True))
    times = len(set(keys))
    telling = [name for name in unused if len(set(zip(keys, table.texts(name), strict=True))) > 1.5 * times]
    # A column of numbers, such as a shard's, is a label only if nothing else is and it has few values.
    telling = [name for name in telling if name not in numeric] or [
        name for name in telling if len(set(table.texts(name))) <= len(table) / times + 1
    ]
    cells = zip(*map(table.texts, ["metric", *telling]), strict=True)
    return telling, [" ".join(row).strip() for row in cells]


def _with_whole_times(table: Table) -> Table:
    """Joins the columns of a file that has the date in one and the time of day in another."""
    day = next((header for header in table.others if header.casefold() in ("date", "day")), None)
    if day is None or not all(len(cell.partition(":")[0]) <= 2 for cell in table.texts("timestamp")):
        return table
    joined = [
        " ".join(cells).strip() for cells in zip(table.texts(day), table.texts("timestamp"), strict=True)
    ]
    others = {header: cells for header, cells in table.others.items() if header != day}
    headers = table.headers | {"timestamp": f"{day}, {table.headers['timestamp']}"}
    return replace(table, columns=table.columns | {"timestamp": joined}, others=others, headers=headers)
