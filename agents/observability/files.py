"""Series from a table: a `value` column, perhaps with `service` and `metric`, or else a column for each."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import islice
from typing import Any

from prao.tables import BadFile, Grid, Row, Spelling, Table, parse_date, parse_number, read_grid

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
    measured = ["value"] if "value" in table else numeric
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
    try:
        return grid.table(vocabulary, required=["timestamp"], one_of_several=one_of_several)
    except BadFile:
        if "timestamp" in grid.spelling.columns or not (reshaped := _under_any_header(grid, vocabulary)):
            raise
    grid, called = reshaped
    table = grid.table(vocabulary, required=["timestamp"], header_at=0, one_of_several=one_of_several)
    return replace(table, headers=table.headers | {"timestamp": called})


def _under_any_header(grid: Grid, vocabulary: Vocabulary) -> tuple[Grid, str] | None:
    """For rows that begin with a time, whatever stands above them. Also gives what that column is called."""
    start = next((at for at, row in enumerate(grid.rows[:_LOOK_AHEAD]) if _is_point(row)), None)
    if start is None:
        return None
    above, width = grid.rows[:start], len(grid.rows[start].cells)
    known = [row for name in vocabulary.header_rows for row in above if row.cells[0].lower() == name.lower()]
    header = next(
        (row for row in [*known, *reversed(above)] if len(set(filter(None, row.cells[1:]))) == width - 1),
        None,
    )
    names = header.cells[1:] if header else [f"column {place}" for place in range(2, width + 1)]
    rows = [Row(header.line if header else 0, ["timestamp", *names]), *grid.rows[start:]]
    return replace(grid, rows=rows), (header and header.cells[0]) or "column A"


def _is_point(row: Row) -> bool:
    first = row.cells[0]
    is_time = parse_date(first, day_first=True) or parse_date(first, day_first=False)
    # A small number is more likely a value or an index than a spreadsheet's date.
    return bool(is_time) and (len(first) >= 10 or not parse_number(first)) and row.filled > 1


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
