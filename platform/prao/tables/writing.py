"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence


def write_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Return a CSV file with the column names `header`, and then `rows`. Text never becomes a formula.

    Pass numbers as numbers, so that negative ones stay numbers.
    """
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    # Excel takes a file without the mark for the local code page.
    return out.getvalue().encode("utf-8-sig")


def _inert(cell: object) -> object:
    risky = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
    return f"'{cell}" if risky else cell
