"""Tables as people really have them. Light enough to import at the top of a tool's module.

table = read_table(raw, "deals.csv", {"amount": ["value"], "closed": ["close date"]}, required=["amount"])
for line, amount, closed in zip(table.lines, table.decimals("amount"), table.dates("closed")): ...
"""

from prao.toolkit.tables.decoding import decode_text
from prao.toolkit.tables.faults import BadFile
from prao.toolkit.tables.reading import read_table
from prao.toolkit.tables.table import Spelling, Table
from prao.toolkit.tables.writing import write_csv

__all__ = ["BadFile", "Spelling", "Table", "decode_text", "read_table", "write_csv"]
