"""Finds the wanted columns under the names that people give them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from prao.tables.faults import BadFile, BadLine
from prao.tables.layouts import Layout, Layouts
from prao.tables.numbers import CURRENCY
from prao.tables.sheets import Row

_UNIT = re.compile(rf"\s*(\(.*\)|\[.*\]|\b(in )?{CURRENCY}|{CURRENCY})$")
_PREFIXED = re.compile(r"(\w[\w ]*?)(?: [-\u2013>] |: ?|[./]|__)(\w.*)")


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", name[:200]) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unaccented).casefold()))


def plain_name(name: str) -> str:
    """`Order ID`, `orderId` and `order_id` are one column."""
    return _words(name).replace(" ", "")


class Wanted:
    """`by_hand` has the headers that a person gave for a column, and none if they said that it is absent."""

    def __init__(
        self, layouts: Layouts, required: Collection[str], by_hand: Mapping[str, Sequence[str]]
    ) -> None:
        self.required, self._layouts = list(required), layouts
        named = {**dict.fromkeys(required, ()), **layouts.columns}
        self.synonyms = {name: [name, *others] for name, others in named.items()}
        self.by_hand = {self._column_called(name): headers for name, headers in by_hand.items()}
        lists = [*self.synonyms.values(), *self.by_hand.values()]
        lists += [export.recognised_by for export in layouts.exports]
        self._known = {plain_name(one) for names in lists for one in names}

    def is_known(self, cell: str) -> bool:
        return plain_name(cell) in self._known or plain_name(_without_unit(cell)) in self._known

    def layout(self, header: Row) -> Layout | None:
        has = {plain_name(form) for cell in header.cells for form in (cell, _without_unit(cell))}
        fitting = (one for one in self._layouts.exports if has.issuperset(map(plain_name, one.recognised_by)))
        return next(fitting, None)

    def candidates(self, header: Row) -> dict[str, list[int]]:
        """The places that fit each column best.

        A person's word comes first, then a known export's, and then the usual names: as they stand, without
        a prefix, without a unit, and last as part of a longer name.
        """
        cells, layout = [cell[:200].strip() for cell in header.cells], self.layout(header)
        own = layout.columns if layout else {}
        absent = {name for name, headers in {**own, **self.by_hand}.items() if not headers}
        short = self._without_prefix(cells)
        whole, bare = list(map(plain_name, cells)), [plain_name(_without_unit(cell)) for cell in short]
        found: dict[str, list[int]] = {}

        def match(names: Mapping[str, Sequence[str]], fitting: Callable[[str, str], Iterable[bool]]) -> None:
            for name in (name for name in names if name not in found and name not in absent):
                taken = {place for places in found.values() for place in places}
                for synonym in names[name]:
                    if places := [
                        at for at, fit in enumerate(fitting(name, synonym)) if fit and at not in taken
                    ]:
                        found[name] = places
                        break

        def among(spelled: list[str]) -> Callable[[str, str], Iterable[bool]]:
            return lambda _, synonym: map(plain_name(synonym).__eq__, spelled)

        def inside(name: str, synonym: str) -> Iterable[bool]:
            barred = [f" {_words(word)} " for word in self._layouts.never.get(name, ())]
            for words in (f" {_words(cell)} " for cell in cells):
                yield f" {_words(synonym)} " in words and not any(word in words for word in ["%", *barred])

        match(self.by_hand, lambda _, given: (cell == given.strip() for cell in cells))
        match(self.by_hand, among(whole))
        for names in (own, self.synonyms):
            for spelled in (whole, list(map(plain_name, short)), bare):
                match(names, among(spelled))
        match({name: self.synonyms[name] for name in self.required}, inside)
        return found

    def fit(self, header: Row) -> tuple[int, int]:
        found = self.candidates(header)
        return sum(name in found for name in self.required), len(found)

    def unmatched(self, header: Row) -> list[str]:
        """The headers that were given by hand, and that the file lacks."""
        has = set(map(plain_name, header.cells))
        return [
            given[0] for given in self.by_hand.values() if given and has.isdisjoint(map(plain_name, given))
        ]

    def places(self, header: Row) -> dict[str, int]:
        """Raises BadLine if a required column is missing, or could be either of two."""
        found = self.candidates(header)
        for name in self.required:
            advice = f"Say which it is with the setting `columns: {{{name}: HEADER}}`"
            if name not in found:
                raise BadLine(header.line, f"there is no {name} column among: {listed(header)}. {advice}")
            if len(found[name]) > 1:
                one, other = (header.cells[place].strip() for place in found[name][:2])
                raise BadLine(header.line, f'both "{one}" and "{other}" could be the {name}. {advice}')
        return {name: places[0] for name, places in found.items()}

    def _column_called(self, given: str) -> str:
        for name in self.synonyms:
            if plain_name(name) == plain_name(given):
                return name
        raise BadFile(
            f'The setting `columns` has "{given[:60]}", which is not read from this table. Its keys may be '
            f"{', '.join(self.synonyms)}, and its values are the file's headers."
        )

    def _without_prefix(self, cells: list[str]) -> list[str]:
        """Only the table's own prefix goes: in a list of deals, "Person - Name" is not the deal's name."""
        parts = [_PREFIXED.fullmatch(cell) for cell in cells]
        counts = Counter(plain_name(part[1]) for part in parts if part)
        own = {prefix for prefix, count in counts.items() if count > len(cells) / 2}
        if usual := "|".join(map(re.escape, self._layouts.prefixes)):
            short = [re.sub(rf"(?i)^(?:{usual})[\W_]+(?=\w)", "", cell) for cell in cells]
            if short != cells:
                return short
        return [
            part[2] if part and plain_name(part[1]) in own else cell
            for cell, part in zip(cells, parts, strict=True)
        ]


def listed(header: Row) -> str:
    names = [cell.strip()[:40] for cell in header.cells if cell.strip()]
    return ", ".join(names[:40]) + (f" and {len(names) - 40:,} more" if names[40:] else "")


def _without_unit(cell: str) -> str:
    return cell if "%" in cell else _UNIT.sub("", unicodedata.normalize("NFKC", cell[:200]).strip())
