"""A rule is off when its column is missing. If an ignored column could be that one, a person must say."""

import re
from collections.abc import Callable

from prao.connectors.orders import Order
from prao.tables import Table, currency_code, parse_date, parse_number

from .vocabulary import Vocabulary, is_set


def doubts_about(
    order: Order, table: Table, at: int, vocabulary: Vocabulary, *, has_currency: bool
) -> dict[str, str]:
    """A question for each column that the order in row `at` lacks, and that an ignored cell could fill."""

    def hints(column: str, header: str) -> bool:
        return bool(re.search(vocabulary.could_be[column], header, re.IGNORECASE))

    def is_date(header: str, cell: str) -> bool:
        # A bare number is a date only under a header that says so: ids and prices look the same.
        is_day = parse_date(cell, day_first=True) or parse_date(cell, day_first=False)
        return hints("date", header) if parse_number(cell) or not is_day else True

    lacking: dict[str, tuple[bool, str, Callable[[str, str], bool]]] = {
        "date": (not order.since, "when it was placed", is_date),
        "refunded": (
            "refunded" not in table,
            "how much of it has been refunded",
            lambda header, _: hints("refunded", header),
        ),
        "currency": (
            not has_currency,
            "its currency",
            lambda _, cell: len(cell) == 3 and currency_code(cell) not in (None, order.currency),
        ),
        "email": (
            not any("@" in name for name in order.customers),
            "whose it is",
            lambda _, cell: bool(re.fullmatch(r"[^\s@]+@[^\s@]+\.\w+", cell)),
        ),
    }
    ignored = {name: cells[at][:200] for name, cells in (table.others | table.unnamed).items()}
    questions = {}
    if _may_be_in_cents(order, table, at):
        header = table.headers["total"][:60]
        questions["total"] = (
            f'Is the column "{header}" of {table.name} in cents? If so, add _cents to its header and to '
            f'that of the refunds. If not, add `columns: {{total: "{header}"}}` to the agent\'s settings.'
        )
    for column, (is_lacking, what, could_be) in lacking.items():
        if not is_lacking or table.spelling.columns.get(column) == []:
            continue
        headers = [name[:60] for name, cell in ignored.items() if is_set(cell) and could_be(name, cell)]
        if headers:
            named = " or ".join(f'"{header}"' for header in headers[:5])
            questions[column] = (
                f"Does the column {named} of {table.name} say {what}? If so, add "
                f'`columns: {{{column}: "{headers[0]}"}}` to the agent\'s settings, and if not, '
                f"`columns: {{{column}: null}}`."
            )
    return questions


def _may_be_in_cents(order: Order, table: Table, at: int) -> bool:
    """Payment services' APIs count in cents. A table that was made from one has times in seconds, too."""
    is_plain = table.headers["total"].casefold() == "amount" and "total" not in table.spelling.columns
    from_an_api = is_plain and not table.layout and re.fullmatch(r"\d{10,13}", table.texts("date")[at])
    return bool(from_an_api and order.decimals) and all(
        map(str.isdecimal, filter(None, table.texts("total")))
    )
