"""Finds the wanted columns under the names that people give them."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from prao.tables.faults import BadLine
from prao.tables.numbers import CURRENCY
from prao.tables.sheets import Row

_UNIT = re.compile(rf"\s*(\(.*\)|\[.*\]|\b(in )?{CURRENCY}|{CURRENCY})$")


def _words(name: str) -> str:
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", name[:200]) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unaccented).casefold()))


def plain_name(name: str) -> str:
    """`Order ID`, `orderId` and `order_id` are one column."""
    return _words(name).replace(" ", "")


class Wanted:
    def __init__(self, columns: Mapping[str, Sequence[str]], required: Collection[str]) -> None:
        self.required = list(required)
        named = {**dict.fromkeys(required, ()), **columns}
        self.synonyms = {name: [name, *others] for name, others in named.items()}
        self._known = {plain_name(one) for names in self.synonyms.values() for one in names}

    def is_known(self, cell: str) -> bool:
        return plain_name(cell) in self._known or plain_name(_UNIT.sub("", cell[:200].strip())) in self._known

    def candidates(self, header: Row) -> dict[str, list[int]]:
        """The places that fit each column best: by name, then without a unit, then as part of a name."""
        cells = [cell[:200].strip() for cell in header.cells]
        found: dict[str, list[int]] = {}
        for spelled, key, only_required in (
            ([plain_name(cell) for cell in cells], plain_name, False),
            (
                [plain_name(_UNIT.sub("", cell)) if "%" not in cell else "" for cell in cells],
                plain_name,
                False,
            ),
            ([f" {_words(cell)} " if "%" not in cell else "" for cell in cells], _words, True),
        ):
            for name in self.required if only_required else self.synonyms:
                taken = {place for places in found.values() for place in places}
                for synonym in map(key, () if name in found else self.synonyms[name]):
                    fits = (f" {synonym} " in cell if only_required else synonym == cell for cell in spelled)
                    if places := [at for at, fit in enumerate(fits) if fit and at not in taken]:
                        found[name] = places
                        break
        return found

    def fit(self, header: Row) -> tuple[int, int]:
        found = self.candidates(header)
        return sum(name in found for name in self.required), len(found)

    def places(self, header: Row) -> dict[str, int]:
        """Raises BadLine if a required column is missing, or could be either of two."""
        found = self.candidates(header)
        for name in self.required:
            if name not in found:
                has = ", ".join(cell.strip()[:40] for cell in header.cells[:20] if cell.strip())
                advice = f"Name one of them {' or '.join(self.synonyms[name][:3])}"
                raise BadLine(header.line, f"there is no {name} column among: {has}. {advice}")
            if len(found[name]) > 1:
                one, other = (header.cells[place].strip() for place in found[name][:2])
                advice = f'Name only the right one "{name}"'
                raise BadLine(header.line, f'both "{one}" and "{other}" could be the {name}. {advice}')
        return {name: places[0] for name, places in found.items()}
