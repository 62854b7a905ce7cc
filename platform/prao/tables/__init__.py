"""Tables as people really have them. Light enough to import at the top of a tool's module.

table = read_table(raw, "deals.csv", {"amount": ["value"], "closed": ["close date"]}, required=["amount"])
for line, amount, closed in zip(table.lines, table.decimals("amount"), table.dates("closed")): ...
"""

from prao.tables.decoding import decode_text
from prao.tables.faults import BadFile
from prao.tables.layouts import Layout, Layouts
from prao.tables.moments import parse_date
from prao.tables.numbers import CURRENCY, currency_code
from prao.tables.numbers import parse as parse_number
from prao.tables.reading import Grid, read_grid, read_table
from prao.tables.sheets import Row
from prao.tables.table import Spelling, Table, lines_named
from prao.tables.workbooks import is_workbook
from prao.tables.writing import write_csv

__all__ = [
    "CURRENCY",
    "BadFile",
    "Grid",
    "Layout",
    "Layouts",
    "Row",
    "Spelling",
    "Table",
    "currency_code",
    "decode_text",
    "is_workbook",
    "lines_named",
    "parse_date",
    "parse_number",
    "read_grid",
    "read_table",
    "write_csv",
]
