"""The words that exports use for columns and statuses, from layouts.yaml."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self
from unicodedata import normalize

from prao.tables import Layout, Layouts, parse_number

_UNSET = {"", "-", "--", "n/a", "na", "nan", "null", "none", "no", "false", "nein", "non", "falsch", "faux"}


def is_set(cell: str) -> bool:
    """Whether it says something other than nothing, no or zero."""
    number = parse_number(cell)
    return bool(number.point or number.comma) if number else cell.casefold() not in _UNSET


class Export(Layout):
    in_minor_units: bool = False
    """Whether it writes 35.00 as 3500."""


class Vocabulary(Layouts):
    exports: Sequence[Export]
    statuses: dict[str, list[str]]
    refund_kinds: str
    could_be: dict[str, str]

    @classmethod
    def load(cls) -> Self:
        return cls.at(Path(__file__).with_name("layouts.yaml"))

    def is_refund(self, kind: str) -> bool:
        return bool(kind and re.search(self.refund_kinds, kind, re.IGNORECASE))

    def status_of(self, row: Mapping[str, str]) -> tuple[str, tuple[str, ...]]:
        """An order's status, and others that are true of it. What speaks against a refund comes first."""
        for state in ("cancelled", "disputed"):
            if is_set(row[state]):
                return state, ()
        status, payment, shipment = (
            normalize("NFKC", row[name]).casefold().rstrip(".")
            for name in ("status", "payment_status", "fulfillment_status")
        )
        if payment and "paid" not in self._meanings(payment):
            status = payment
        meanings = self._meanings(status)
        if shipment and "paid" in meanings:
            meanings += self._meanings(shipment)
        return status or "of unknown status", meanings

    def _meanings(self, status: str) -> tuple[str, ...]:
        words = " ".join(re.split(r"[\s_-]+", status.removeprefix("wc-")))
        return (words, *(name for name, others in self.statuses.items() if words in others))
