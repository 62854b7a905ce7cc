"""Orders in JSON or JSON Lines, as a table, so that names, numbers and dates are read by one set of rules."""

import csv
import io
import json
import re
from collections.abc import Iterator
from typing import Any

from prao.kit import encodable
from prao.tables import BadFile


def as_table(text: str, name: str) -> tuple[bytes, dict[str, list[Any]]]:
    """The orders as CSV, and beside it their lists of items by order id."""
    return _as_csv(_json_records(text, name))


def _json_records(text: str, name: str) -> list[dict[str, Any]]:
    """A list of orders, or a map of them by id, either of which may be under `orders` beside `users`."""
    try:
        by_line = re.match(r"\{[^\r\n]*\}\s*[\r\n]\{", text)
        whole = [json.loads(line) for line in re.split(r"[\r\n]+", text)] if by_line else json.loads(text)
        if isinstance(whole, dict) and isinstance(whole.get("data"), list):  # a page of an API's answer
            whole = whole["data"]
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
    cells = [dict(_cells(record)) for record in records]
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


def _cells(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """A nested key becomes a column such as `billing.email`, so that none is dropped unseen."""
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 2:
            yield from _cells(value, f"{prefix}{key}.")
        elif isinstance(value, dict | list):
            if prefix or key != "items":
                yield f"{prefix}{key}", f"a list of {len(value)}" if value else ""
        elif value is not None:
            yield f"{prefix}{key}", _cell(value)


def _cell(value: object) -> str:
    # With four places, a point cannot be taken for a thousands mark, and a float's noise is gone.
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def _item(item: Any) -> dict[str, Any]:
    if not isinstance(item, dict):
        return {"name": str(item)}
    return {"name": item.get("title", "")} | {k: item[k] for k in ("name", "price", "quantity") if k in item}
