"""Series from a table: a `value` column, perhaps with `service` and `metric`, or else a column for each."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice
from operator import itemgetter

from prao.tables import BadFile, Spelling, Table, parse_number, read_table

from .series import Series, service_name

_COLUMNS = {
    "timestamp": ["time", "datetime", "date", "ts", "at", "ds"],
    "value": [],
    "service": ["job", "app"],
    "metric": ["series"],
}
_LARGEST = 1e100


def read_series(raw: bytes, name: str, spelling: Spelling) -> tuple[list[Series], list[str]]:
    """The series, and notes on what was guessed or left out. Raises BadFile."""
    table = _with_whole_times(read_table(raw, name, _COLUMNS, required=["timestamp"], spelling=spelling))
    numeric = [column for column in table.others if _has_numbers(table, column)]
    measured = ["value"] if "value" in table else numeric
    labels = _labels(table, [column for column in table.others if column not in numeric])
    places = list(zip(table.moments("timestamp"), table.texts("service"), labels, strict=True))
    points: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    blank = 0
    for column in measured:
        for row, number in enumerate(table.decimals(column)):
            at, service, label = places[row]
            if number is None:
                blank += 1
            elif at is None:
                raise table.fault(row, "this value has no timestamp. Give it one, or remove the row.")
            elif abs(number) > _LARGEST:
                raise table.fault(row, f"{number:.3g} is too large. Give the values in a larger unit.")
            else:
                metric = label if column == "value" and "metric" in table else f"{column} {label}".strip()
                points[metric, service_name(service)].append((at.timestamp(), float(number)))
    if not points:
        raise BadFile(f"{name} has no values. Give it the columns timestamp and value, with a row a point.")
    found = []
    for (metric, service), pairs in points.items():
        pairs.sort(key=itemgetter(0))
        found.append(Series(metric, service, [at for at, _ in pairs], [value for _, value in pairs]))
    return found, table.notes + ([f"Empty values in {name} were passed over: {blank:,}."] if blank else [])


def _has_numbers(table: Table, column: str) -> bool:
    return any(map(parse_number, islice(filter(None, table.texts(column)), 100)))


def _labels(table: Table, worded: list[str]) -> list[str]:
    """A column such as `host` tells series apart if rows share their times. Else it is only a remark."""
    keys = list(zip(table.texts("timestamp"), table.texts("service"), table.texts("metric"), strict=True))
    telling = [
        name for name in worded if len(set(zip(keys, table.texts(name), strict=True))) > 1.5 * len(set(keys))
    ]
    return [" ".join(cells).strip() for cells in zip(*map(table.texts, ["metric", *telling]), strict=True)]


def _with_whole_times(table: Table) -> Table:
    """Joins the columns of a file that has the date in one and the time of day in another."""
    day = next((header for header in table.others if header.casefold() in ("date", "day")), None)
    if day is None or not all(len(cell.partition(":")[0]) <= 2 for cell in table.texts("timestamp")):
        return table
    joined = [
        " ".join(cells).strip() for cells in zip(table.texts(day), table.texts("timestamp"), strict=True)
    ]
    others = {header: cells for header, cells in table.others.items() if header != day}
    return replace(table, columns=table.columns | {"timestamp": joined}, others=others)
