"""Orders from an export: CSV, a workbook, JSON or JSON Lines."""

import csv
import io
import json
import re
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

from prao import ToolError
from prao.connectors.orders import Order, plain
from prao.kit import encodable
from prao.tables import BadFile, Spelling, Table, decode_text, is_workbook, read_table

_COLUMNS = {
    "order_id": ["order number", "order no", "order", "id", "number"],
    "status": ["order status", "fulfillment status", "state"],
    "total": ["order total", "grand total", "amount paid", "amount", "total cents", "amount cents", "cents"],
    "refunded": ["amount refunded", "refunded amount", "refunded cents"],
    "currency": [],
    "email": ["customer email", "email address", "billing email"],
    "customer_id": ["user id", "customer"],
    "delivered_at": ["delivered on", "delivery date"],
    "date": ["order date", "created at", "placed at"],
    "items": ["item", "product", "description"],
    "payment_id": ["payment intent", "charge id", "charge"],
}
_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR"}


class OrdersFile:
    def __init__(self, raw: bytes, name: str, currency: str, spelling: Spelling) -> None:
        self._name, self._rows = name, _read(raw, name, currency, spelling)

    @classmethod
    def at(cls, path: Path, currency: str, spelling: Spelling) -> "OrdersFile":
        try:
            return cls(path.read_bytes(), path.name, currency, spelling)
        except OSError as error:
            raise ToolError(f"{path} cannot be read: {error.strerror}. Check the setting `orders`.") from None

    def order(self, order_id: str) -> Order | None:
        if (rows := self._rows.get(plain(order_id))) is None:
            return None
        if not rows:
            raise BadFile(f"{self._name} gives no total for order {order_id}. Fill it in.")
        # Some exports repeat an order for each of its items.
        if any(replace(row, items=rows[0].items) != rows[0] for row in rows):
            raise BadFile(f"{self._name} has rows for order {rows[0].id} that disagree. Give it one row.")
        return replace(rows[0], items=[item for row in rows for item in row.items])

    def orders_of(self, customer: str) -> list[Order]:
        theirs = (self.order(id) for id, rows in self._rows.items() if rows and rows[0].belongs_to(customer))
        return [order for order in theirs if order]


@lru_cache(maxsize=2)
def _read(raw: bytes, name: str, currency: str, spelling: Spelling) -> dict[str, list[Order]]:
    items: dict[str, list[Any]] = {}
    text = "" if is_workbook(raw) else decode_text(raw, name, spelling.encoding).strip()
    if text.startswith(("{", "[")) or (text and name.lower().endswith((".json", ".jsonl"))):
        raw, items = _as_csv(_json_records(text, name))
        name, spelling = f"{name} (as a table)", spelling.model_copy(update={"encoding": "utf-8"})
    table = read_table(raw, name, _COLUMNS, required=["order_id", "status", "total"], spelling=spelling)
    currency = _currency(table, currency)
    totals, refunded = _amounts(table, "total"), _amounts(table, "refunded")
    delivered, placed = table.dates("delivered_at"), table.dates("date")
    orders: dict[str, list[Order]] = {}
    for at, cells in enumerate(table.records()):
        row = defaultdict(str, cells)
        if not (id := re.sub(r"^(\d+)\.0+$", r"\1", row["order_id"])):  # a data frame writes 7 as 7.0
            continue
        rows = orders.setdefault(plain(id), [])
        bought = items.get(id, [{"name": row["items"]}] if row["items"] else [])
        if (paid := totals[at]) is not None:
            order = Order(
                id=id,
                status=row["status"].casefold() or "of unknown status",
                paid=paid,
                refunded=abs(refunded[at] or Decimal(0)),
                currency=row["currency"].upper() or currency,
                customers=tuple(filter(None, [row["email"], row["customer_id"]])),
                since=delivered[at] or placed[at],
                items=bought,
                payment=row["payment_id"],
            )
            rows.append(order)
        elif rows:  # a further item, with the order's own cells left empty
            rows.append(replace(rows[0], items=bought))
    return orders


def _amounts(table: Table, column: str) -> list[Decimal | None]:
    per_unit = 100 if "cents" in table.headers.get(column, "").casefold() else 1
    return [amount and amount / per_unit for amount in table.decimals(column)]


def _currency(table: Table, default: str) -> str:
    """Of the rows that have none in a column. A sign such as $ stands for many, so it tells nothing."""
    marks = table.currencies("total") or re.findall(r"[€£₹]|(?<=\()[A-Z]{3}(?=\))", table.headers["total"])
    codes = {_SIGNS.get(mark, mark if re.fullmatch("[A-Z]{3}", mark) else default) for mark in marks}
    if len(codes) > 1 and not all(table.texts("currency")):
        raise BadFile(f"{table.name} has totals in {' and '.join(sorted(codes))}. Add a currency column.")
    return min(codes, default=default).upper()


def _json_records(text: str, name: str) -> list[dict[str, Any]]:
    """A list of orders, or a map of them by id, either of which may be under `orders` beside `users`."""
    try:
        by_line = re.match(r"\{[^\r\n]*\}\s*[\r\n]\{", text)
        whole = [json.loads(line) for line in re.split(r"[\r\n]+", text)] if by_line else json.loads(text)
        shop = whole if isinstance(whole, dict) and "orders" in whole else {"orders": whole}
        users = {str(user.get("user_id", user.get("id"))): user for user in _listed(shop.get("users", []))}
        return [_flat(order, users) for order in _listed(shop["orders"])]
    except (ValueError, RecursionError) as error:
        raise BadFile(f"{name} is not valid JSON: {error}. Export it again.") from None
    except (AttributeError, KeyError, TypeError):
        raise BadFile(
            f"{name} holds no orders. Give a list of objects with order_id, status and total."
        ) from None


def _listed(records: Any) -> list[dict[str, Any]]:
    if isinstance(records, dict) and all(isinstance(record, dict) for record in records.values()):
        return [{"id": id} | record for id, record in records.items()]
    return [{**record} for record in (records if isinstance(records, list) else [records])]


def _flat(order: dict[str, Any], users: dict[str, dict[str, Any]]) -> dict[str, Any]:
    known = {"email": users.get(str(order.get("user_id")), {}).get("email")}
    if isinstance(customer := order.get("customer"), dict):
        known = {"email": customer.get("email"), "customer_id": customer.get("id")}
    if history := order.get("payment_history"):
        for column, kind in (("total", "payment"), ("refunded", "refund")):
            known[column] = sum(each["amount"] for each in history if each["transaction_type"] == kind)
    return {name: value for name, value in (known | order).items() if value is not None}


def _as_csv(records: list[dict[str, Any]]) -> tuple[bytes, dict[str, list[Any]]]:
    """So that JSON's names, numbers and dates are read by the same rules. Lists of items go beside it."""
    cells = [{k: _cell(v) for k, v in record.items() if not isinstance(v, dict | list)} for record in records]
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in cells for name in row}), quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(cells)
    items = {
        str(record.get("order_id", record.get("id"))): list(map(_item, record["items"]))
        for record in records
        if isinstance(record.get("items"), list)
    }
    return encodable(text.getvalue()).encode(), items


def _cell(value: object) -> str:
    # With four places, a point cannot be taken for a thousands mark, and a float's noise is gone.
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def _item(item: Any) -> dict[str, Any]:
    if not isinstance(item, dict):
        return {"name": str(item)}
    return {"name": item.get("title", "")} | {k: item[k] for k in ("name", "price", "quantity") if k in item}
