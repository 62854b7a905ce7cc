"""Cells that carry a unit, such as `884 MiB` and `3.90 GiB`, as numbers in one unit."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Self

from prao.tables import Layouts, Table, parse_number

_QUANTITY = re.compile(r"([-+\u2212]?\d[\d.,' ]*?) ?([^\d\s.,:+-][^\d.,:]{0,15})")
_RATE = re.compile(r"(?:/s|ps|/m|/min)$")


class Vocabulary(Layouts):
    header_rows: list[str]
    not_measured: list[str]
    no_value: list[str]
    units: list[dict[str, Decimal]]
    multiples: dict[str, Decimal]

    @classmethod
    def load(cls) -> Self:
        return cls.at(Path(__file__).with_name("layouts.yaml"))

    def sizes(self, units: Collection[str]) -> dict[str, Decimal] | None:
        """How large each of these units is, or None if they do not measure the same thing."""
        rates = {"".join(_RATE.findall(unit)) for unit in units}
        for family in self.units if len(rates) == 1 else ():
            if all(_RATE.sub("", unit) in family for unit in units):
                return {unit: family[_RATE.sub("", unit)] for unit in units}
        shortest = min(units, key=len)
        for base in filter(None, (shortest, shortest[1:].strip())):
            multiples = {unit: unit.removesuffix(base).strip() for unit in units if unit.endswith(base)}
            if len(multiples) == len(units) and set(multiples.values()) <= {"", *self.multiples}:
                return {
                    unit: self.multiples.get(multiple, Decimal(1)) for unit, multiple in multiples.items()
                }
        return None


def split_unit(cell: str) -> tuple[str, str]:
    """The number and its unit. A cell that is no such pair is returned as it is."""
    found = None if parse_number(cell) else _QUANTITY.fullmatch(unicodedata.normalize("NFKC", cell[:60]))
    return (found[1], found[2]) if found else (cell, "")


class Quantities:
    """The measured columns of a table. Raises BadFile."""

    def __init__(self, table: Table, measured: list[str], vocabulary: Vocabulary) -> None:
        self._vocabulary, self._units, numbers = vocabulary, {}, {}
        for column in measured:
            cells = ("" if cell.lower() in vocabulary.no_value else cell for cell in table.texts(column))
            pairs = list(map(split_unit, cells))
            numbers[column], self._units[column] = [one for one, _ in pairs], [unit for _, unit in pairs]
        # Together, since one column may show the decimal mark that another leaves open.
        self._table = replace(table, columns=numbers)

    def numbers(self, column: str) -> list[Decimal | None]:
        return self._table.decimals(column)

    def in_one_unit(self, column: str, points: list[tuple[int, Decimal]]) -> tuple[list[float], str | None]:
        """The numbers of one series, given by row, and their unit if any had to be converted to it."""
        units = [self._units[column][row] for row, _ in points]
        # Zero is often written bare, and is the same in every unit.
        used = list(dict.fromkeys(unit for unit, (_, number) in zip(units, points, strict=True) if number))
        if len(used) < 2:
            return [float(number) for _, number in points], None
        if not (sizes := self._vocabulary.sizes(used)):
            named = " and ".join(f'"{unit}"' if unit else "none" for unit in used[:5])
            raise self._table.fault(
                points[units.index(used[1])][0],
                f"{column} has units that cannot be converted: {named}. Export it without formatting.",
            )
        scales = (sizes.get(unit, Decimal(1)) / sizes[used[0]] for unit in units)
        return [float(number * scale) for (_, number), scale in zip(points, scales, strict=True)], used[0]
