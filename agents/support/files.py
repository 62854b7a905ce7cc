"""Orders from an export: CSV, a workbook, JSON or JSON Lines. layouts.yaml has the names of its columns."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

from prao import ToolError
from prao.connectors.orders import Order, plain
from prao.tables import (
    CURRENCY,
    BadFile,
    Spelling,
    Table,
    currency_code,
    decode_text,
    is_workbook,
    lines_named,
    read_table,
)

from .doubts import doubts_about
from .json_orders import as_table
from .vocabulary import Export, Vocabulary, is_set

_ZERO = Decimal(0)


class OrdersFile:
    def __init__(self, raw: bytes, name: str, currency: str, spelling: Spelling) -> None:
        self._export = _read(raw, name, currency, spelling)

    @classmethod
    def at(cls, path: Path, currency: str, spelling: Spelling) -> "OrdersFile":
        try:
            return cls(path.read_bytes(), path.name, currency, spelling)
        except OSError as error:
            raise ToolError(f"{path} cannot be read: {error.strerror}. Check the setting `orders`.") from None

    def order(self, order_id: str) -> Order | None:
        return self._export.order(order_id)

    def orders_of(self, customer: str) -> list[Order]:
        theirs = map(self.order, self._export.ids_of(customer))
        return [order for order in theirs if order and order.belongs_to(customer)]

    def report(self, order: Order) -> dict[str, Any]:
        """How the file was read, and this order in it."""
        return {"columns": [self._export.table.column_report()], "notes": self._export.notes(order)}


@dataclass(frozen=True)
class OrdersFiles:
    """The files that came with a job."""

    files: list[OrdersFile]
    unread: list[str]
    """Why each of the others could not be read."""

    def order(self, order_id: str) -> Order | None:
        found = [order for file in self.files if (order := file.order(order_id))]
        if any(order != found[0] for order in found):
            raise BadFile(f"The files disagree about order {found[0].id}. Send only the latest.")
        if not found and self.unread:
            raise BadFile(f"The order may be in a file that was not read. {' '.join(self.unread)}")
        return found[0] if found else None

    def orders_of(self, customer: str) -> list[Order]:
        return list({order.id: order for file in self.files for order in file.orders_of(customer)}.values())

    def report(self, order: Order) -> dict[str, Any]:
        report = next(file for file in self.files if file.order(order.id)).report(order)
        return report | {"notes": report["notes"] + [f"Left out: {why}" for why in self.unread]}


@lru_cache(maxsize=2)
def _read(raw: bytes, name: str, currency: str, spelling: Spelling) -> "_Export":
    items: dict[str, list[Any]] = {}
    text = "" if is_workbook(raw) else decode_text(raw, name, spelling.encoding).strip()
    if text.startswith(("{", "[")) or (text and name.lower().endswith((".json", ".jsonl"))):
        raw, items = as_table(text, name)
        name, spelling = f"{name} (as a table)", spelling.model_copy(update={"encoding": "utf-8"})
    vocabulary = Vocabulary.load()
    table = read_table(raw, name, vocabulary, required=["order_id", "status", "total"], spelling=spelling)
    return _Export(table, vocabulary, items, currency)


@dataclass(frozen=True, slots=True)
class _Figures:
    """The cells of one row that are not text."""

    total: Decimal | None
    refunded: Decimal | None
    remaining: Decimal | None
    delivered: date | None
    placed: date | None


class _Export:
    """Which rows belong to which order. An order is put together only when it is asked for."""

    def __init__(
        self, table: Table, vocabulary: Vocabulary, items: dict[str, list[Any]], currency: str
    ) -> None:
        self.table, self._vocabulary, self._items = table, vocabulary, items
        self._stated_currency, self._default_currency = _stated_currency(table, currency), currency.upper()
        amounts = map(table.decimals, ("total", "refunded", "remaining"))
        self._figures = list(map(_Figures, *amounts, table.dates("delivered_at"), table.dates("date")))
        self._rows: dict[str, list[int]] = defaultdict(list)
        self._refunds: dict[str, list[int]] = defaultdict(list)
        self._aliases: dict[str, set[str]] = defaultdict(set)
        self._nameless: list[int] = []
        ids = zip(
            *(map(_id, table.texts(name)) for name in ("order_id", "other_id", "refund_of")), strict=True
        )
        for at, ((id, alias, original), kind) in enumerate(zip(ids, table.texts("kind"), strict=True)):
            if not id:
                self._nameless.append(table.lines[at])
            elif vocabulary.is_refund(kind) or ((self._figures[at].total or 0) < 0 and not kind):
                self._refunds[plain(original or id)].append(at)
            else:
                self._rows[plain(id)].append(at)
                self._aliases[plain(alias)].add(plain(id))

    def ids_of(self, customer: str) -> list[str]:
        columns = [self.table.texts("email"), self.table.texts("customer_id")]
        return [
            id
            for id, rows in self._rows.items()
            if any(plain(one[rows[0]]) == plain(customer) for one in columns)
        ]

    def order(self, name: str) -> Order | None:
        id = plain(name)
        if id and id not in self._rows and len(self._aliases.get(id, ())) == 1:
            (id,) = self._aliases[id]
        if not (rows := self._rows.get(id)):
            return None
        # An export with a row for each item either repeats the order's own cells, or leaves them empty.
        stated = [self._order_in(at) for at in rows if self._figures[at].total is not None]
        if not stated:
            raise BadFile(f"{self.table.name} gives no total for order {name}. Fill it in.")
        order = stated[0]
        if any(replace(one, other_ids=order.other_ids, doubts=order.doubts) != order for one in stated):
            raise BadFile(
                f"{self.table.name} has rows for order {order.id} that disagree: {self._lines(rows)}. If "
                f'"{self.table.headers["total"]}" is the price of an item, name the order\'s own total with '
                "the setting `columns: {total: HEADER}`. Otherwise give the order one row."
            )
        names = filter(None, (self.table.texts("items")[at] for at in rows))
        returned = (self._figures[at].total or _ZERO for at in self._refunds.get(id, ()))
        refunded = max(order.refunded, self._amount("total", sum(map(abs, returned), _ZERO), order))
        # "Partially refunded" counts as paid only if the file says by how much.
        counts_as = () if self._vocabulary.is_refund(order.status) and not refunded else order.counts_as
        items = self._items.get(order.id, [{"name": name} for name in names])
        return replace(order, items=items, refunded=refunded, counts_as=counts_as)

    def notes(self, order: Order) -> list[str]:
        notes, id = list(self.table.notes), plain(order.id)
        if len(self._rows[id]) > 1:
            notes.append(f"Read as the items of one order: {self._lines(self._rows[id])}.")
        if self._refunds.get(id):
            notes.append(f"Counted as refunds of this order: {self._lines(self._refunds[id])}.")
        if self._nameless:
            notes.append(f"Left out for want of an order id: {lines_named(self._nameless)}.")
        if not {"refunded", "remaining", "kind"} & self.table.columns.keys():
            notes.append(f"{self.table.name} has no column for earlier refunds.")
        if not order.since:
            notes.append("This order has no date, so it is never too old for a refund.")
        return notes

    def _order_in(self, at: int) -> Order:
        row = defaultdict(str, {name: cells[at] for name, cells in self.table.columns.items()})
        if "paid" in self.table.headers["status"].casefold() and re.search(r"\d\D+\d", row["status"]):
            row["status"] = "paid"  # eBay has no status, only the day of the payment
        figures, (status, counts_as) = self._figures[at], self._vocabulary.status_of(row)
        currency = currency_code(row["currency"]) or self._stated_currency
        if row["currency"] and not (currency or re.fullmatch(CURRENCY, row["currency"])):
            currency = row["currency"].upper()
        order = Order(
            id=_id(row["order_id"]),
            other_ids=(_id(row["other_id"]),) if row["other_id"] else (),
            status=status,
            counts_as=counts_as,
            paid=_ZERO,
            currency=currency or self._default_currency,
            customers=tuple(filter(None, [row["email"], row["customer_id"]])),
            since=figures.delivered or figures.placed,
            payment=row["payment_id"],
        )
        paid = self._amount("total", figures.total, order)
        refunded = abs(self._amount("refunded", figures.refunded, order))
        if is_set(row["remaining"]):  # Etsy writes 0 there for an order with no refund
            refunded = max(refunded, paid - self._amount("remaining", figures.remaining, order))
        order = replace(order, paid=paid, refunded=refunded)
        doubts = doubts_about(order, self.table, at, self._vocabulary, has_currency=bool(currency))
        return replace(order, doubts=doubts)

    def _amount(self, column: str, written: Decimal | None, order: Order) -> Decimal:
        layout, header = self.table.layout, self.table.headers.get(column, "")
        in_cents = re.search("(?i)cents|minor", header) or (
            isinstance(layout, Export) and layout.in_minor_units
        )
        return (written or _ZERO).scaleb(-order.decimals if in_cents else 0)

    def _lines(self, rows: list[int]) -> str:
        return lines_named(self.table.lines[at] for at in rows)


def _id(cell: str) -> str:
    """A data frame writes 7 as 7.0."""
    return re.sub(r"^(\d+)\.0+$", r"\1", cell) if "." in cell else cell


def _stated_currency(table: Table, default: str) -> str | None:
    """Of the rows that have none in a column. A sign such as $ stands for many, so it tells nothing."""
    in_header = re.findall(rf"(?<![A-Za-z])(?:{CURRENCY}|[A-Z]{{3}})(?![A-Za-z])", table.headers["total"])
    marks = table.currencies("total") or list(filter(currency_code, in_header))
    codes = {currency_code(mark) or default.upper() for mark in marks}
    if len(codes) > 1 and not all(table.texts("currency")):
        raise BadFile(f"{table.name} has totals in {' and '.join(sorted(codes))}. Add a currency column.")
    return min(codes) if len(codes) == 1 and any(map(currency_code, marks)) else None
