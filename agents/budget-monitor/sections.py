"""What each row of a report is: income, a cost, or a total or result that must not be counted again."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from prao.tables import Table

from .vocabulary import bare, vocabulary

Kind = Literal["income", "costs", "balance_sheet", "result", "total", "heading", "unwanted"]
Amounts = Sequence[Sequence[Decimal | None]]
"""A list for each column."""

_SIDES: tuple[Kind, ...] = ("costs", "income", "balance_sheet")
_COUNTED = (None, "income", "costs")
_TOTAL_OF = re.compile(r"(?:total|summe)(?: for)?[ -]+(.+)|(.+?),? total", re.IGNORECASE)
_LONGEST_SECTION = 200


@lru_cache(maxsize=4096)
def side_named(label: str) -> Kind | None:
    if vocabulary().names("result", label) or _total_of(label):
        return None
    # "Cost of revenue" ends as an income does, so costs are tried first.
    return next((side for side in _SIDES if vocabulary().names(side, label)), None)


def _total_of(label: str) -> str:
    """What it would be the total of: `expenses` for "Total for Expenses"."""
    found = _TOTAL_OF.fullmatch(label[:200])
    return bare(found[1] or found[2]) if found else ""


def kinds_of_rows(
    table: Table, labels: Sequence[str], amounts: Amounts, types: Sequence[str]
) -> list[Kind | None]:
    """None for a category about which the report says nothing."""
    kinds: list[Kind | None] = [None] * len(table)
    rows: list[tuple[int, str, int | None]] = [*zip(table.lines, labels, range(len(table)), strict=True)]
    rows += [(line, label, None) for line, label in table.totals.items()]
    totals = {label: _total_of(label) for _, label, _ in rows}
    totalled, results = set(totals.values()), {one for one in totals if vocabulary().names("result", one)}
    empty = {at for at, cells in enumerate(zip(*amounts, strict=True)) if cells.count(None) == len(cells)}
    sections: list[tuple[str, Kind | None]] = []
    unplaced: list[int] = []
    divided: set[str] = set()
    has_two_sides = bool(results) or any(side_named(labels[at]) == "costs" for at in empty)
    last_heading = max(empty, default=-1)
    for _, label, at in sorted(rows):
        closed, names = totals[label], [name for name, _ in sections]
        if (
            at is None
            or closed in names
            or (closed and side_named(closed) and label not in results and (sections or unplaced))
        ):
            if at is not None:
                kinds[at] = "total"
            if closed in names:
                del sections[names.index(closed) :]
            elif (side := side_named(closed)) and (has_two_sides or closed != "sales"):
                # With no heading, "Total income" is all that says what the rows above it are.
                for earlier in unplaced:
                    kinds[earlier] = side
                sections, unplaced = [], []
        elif label in results:
            kinds[at], sections, unplaced = "result", [], []
        elif at in empty or (side_named(label) and _sums_the_next_rows(at, labels, amounts)):
            kinds[at], unplaced = "heading" if at in empty else "total", []
            name, side = bare(label), side_named(label)
            # A section stays open if it has a total to come, or if it is divided into smaller ones.
            sections = [one for one in sections if one[0] in totalled or (one[0] in divided and not side)]
            if (
                side == "income"
                and not has_two_sides
                and (name == "sales" or not (name in totalled or last_heading > at))
            ):
                side = None  # a department, or an income that has no figures yet
            if side and at + 1 in empty:
                divided.add(name)
            sections.append((name, side or (sections[-1][1] if sections else None)))
        elif not label and _sums_the_rows_above(at, kinds, amounts):
            kinds[at] = "total"
        else:
            kinds[at] = side_named(types[at]) or (sections[-1][1] if sections else None)
            unplaced += [] if kinds[at] else [at]
            if len(totalled) > 1 and label and bare(label) in totalled:  # an account with others under it
                sections.append((bare(label), kinds[at]))
    return kinds


def unnamed_totals(kinds: Sequence[Kind | None], amounts: Amounts) -> list[int]:
    """Rows that are counted, although in several columns they equal the sum of several rows above."""
    if len(kinds) > 10 * _LONGEST_SECTION:
        return []
    rows = [
        at for at, kind in enumerate(kinds) if kind in _COUNTED and sum(bool(one[at]) for one in amounts) > 1
    ]
    return [at for at in rows if _sums_the_rows_above(at, kinds, amounts, at_least=2)]


def _sums_the_rows_above(at: int, kinds: Sequence[Kind | None], amounts: Amounts, at_least: int = 1) -> bool:
    left = [column[at] or Decimal(0) for column in amounts]
    for above in range(at - 1, max(at - _LONGEST_SECTION, -1), -1) if any(left) else ():
        if kinds[above] not in _COUNTED:
            break
        left = [rest - (column[above] or 0) for rest, column in zip(left, amounts, strict=True)]
        if not any(left):
            return at - above >= at_least
    return False


def _sums_the_next_rows(at: int, labels: Sequence[str], amounts: Amounts) -> bool:
    """Whether a row such as Expenses has the sum of the several rows below it, and is their heading."""
    left = [column[at] or Decimal(0) for column in amounts]
    for below in range(at + 1, min(at + _LONGEST_SECTION, len(labels)) if any(left) else 0):
        if vocabulary().names("result", labels[below]) or all(one[below] is None for one in amounts):
            return False
        left = [rest - (column[below] or 0) for rest, column in zip(left, amounts, strict=True)]
        if not any(left):
            # In a balanced budget, income equals the costs below it. So another section must follow.
            is_section = side_named(labels[at]) != "income" or any(
                map(side_named, labels[below + 1 : below + 2])
            )
            return below > at + 1 and is_section
    return False
