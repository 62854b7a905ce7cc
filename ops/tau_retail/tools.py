"""A shop that enforces the retail policy. Each conversation has its own copy, and serves one customer."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, Literal

from prao import NothingFound, ToolContext, ToolError, tool

Json = dict[str, Any]


@cache
def database(path: str) -> Json:
    return json.loads(Path(path).read_bytes())


class Shop:
    """The database as one conversation has left it. Only the customer's own records can change."""

    def __init__(self, settings: Mapping[str, Any], chat: str) -> None:
        self.db = database(settings["db"])
        self._file = Path(settings["chats"]) / f"{chat}.json"
        self.state = json.loads(self._file.read_bytes()) if self._file.exists() else {}

    def save(self) -> None:
        self._file.write_text(json.dumps(self.state))

    def changes(self) -> Json:
        """The records that differ from the data set's, and whether the customer was transferred."""
        changed = {
            id: record
            for table in ("users", "orders")
            for id, record in self.state.get(table, {}).items()
            if record != self.db[table][id]
        }
        return changed | ({"transferred": True} if self.state.get("transferred") else {})

    def identify(self, user: Json) -> str:
        id = user["user_id"]
        if "users" not in self.state:
            orders = {order: self.db["orders"][order] for order in user["orders"]}
            self.state |= deepcopy({"users": {id: user}, "orders": orders})
            self.save()
        return self.user(id)["user_id"]

    def user(self, id: str | None = None) -> Json:
        if "users" not in self.state:
            raise ToolError("Identify the customer first, by their email or by their name and zip code.")
        (user,) = self.state["users"].values()
        if id not in (None, user["user_id"]):
            raise ToolError("This conversation is with another customer, and may serve only them.")
        return user

    def order(self, id: str, *statuses: str) -> Json:
        if id not in self.user()["orders"]:
            raise NothingFound(f"This customer has no order {id}.")
        order = self.state["orders"][id]
        if statuses and order["status"] not in statuses:
            raise ToolError(f"Order {id} is {order['status']}, and this needs one that is {statuses[0]}.")
        return order

    def method(self, id: str, covering: float = 0) -> Json:
        method = self.user()["payment_methods"].get(id)
        if not method:
            raise ToolError(f"This customer has no payment method {id}.")
        if method.get("balance", covering) < covering:
            raise ToolError(f"Gift card {id} holds {method['balance']}, and {covering} is needed.")
        return method

    def charge(self, order: Json, method_id: str, amount: float) -> None:
        """A negative amount is a refund."""
        method = self.method(method_id, covering=amount)
        if "balance" in method:
            method["balance"] = round(method["balance"] - amount, 2)
        kind = "payment" if amount > 0 else "refund"
        entry = {"transaction_type": kind, "amount": abs(amount), "payment_method_id": method_id}
        order["payment_history"].append(entry)

    def swaps(self, order: Json, item_ids: list[str], new_item_ids: list[str]) -> list[tuple[Json, Json]]:
        """Each item, with the variant that takes its place."""
        if len(item_ids) != len(new_item_ids):
            raise ToolError("Give one new item for each item that it replaces.")
        pairs = []
        for item, id in zip(_items(order, item_ids), new_item_ids, strict=True):
            variant = self.db["products"][item["product_id"]]["variants"].get(id)
            if not (variant and variant["available"]):
                raise ToolError(f"{id} is not an available variant of the {item['name']}.")
            pairs.append((item, variant))
        return pairs


def _items(order: Json, ids: list[str]) -> list[Json]:
    if not ids or Counter(ids) - Counter(item["item_id"] for item in order["items"]):
        raise ToolError(f"Name one or more items of order {order['order_id']}, each as often as it has them.")
    left = list(order["items"])
    return [left.pop([item["item_id"] for item in left].index(id)) for id in ids]


def _difference(swaps: list[tuple[Json, Json]]) -> float:
    return round(sum(variant["price"] - item["price"] for item, variant in swaps), 2)


def _paid(order: Json) -> dict[str, float]:
    """What each payment method has paid, less its refunds."""
    paid: Counter[str] = Counter()
    for entry in order["payment_history"]:
        sign = 1 if entry["transaction_type"] == "payment" else -1
        paid[entry["payment_method_id"]] += sign * entry["amount"]
    return {method: round(amount, 2) for method, amount in paid.items() if round(amount, 2)}


def _shop(ctx: ToolContext) -> Shop:
    return Shop(ctx.settings, ctx.signal.subject)


@contextmanager
def _changing(ctx: ToolContext) -> Iterator[Shop]:
    """Nothing is saved after an error, as ToolError promises."""
    shop = _shop(ctx)
    yield shop
    shop.save()


# These two also note whom the conversation is with. That changes no record and is safe to repeat.
@tool(effect="read", trusted=True)
def find_user_id_by_email(ctx: ToolContext, email: str) -> str:
    """Identify the customer by their email address, and get their user id."""
    shop = _shop(ctx)
    for user in shop.db["users"].values():
        if user["email"].casefold() == email.casefold():
            return shop.identify(user)
    raise NothingFound(f"No customer has the address {email}.")


@tool(effect="read", trusted=True)
def find_user_id_by_name_zip(ctx: ToolContext, first_name: str, last_name: str, zip: str) -> str:
    """Identify the customer by their name and zip code, and get their user id."""
    shop = _shop(ctx)
    for user in shop.db["users"].values():
        name = "{first_name} {last_name}".format(**user["name"])
        if name.casefold() == f"{first_name} {last_name}".casefold() and user["address"]["zip"] == zip:
            return shop.identify(user)
    raise NothingFound(f"No customer called {first_name} {last_name} lives in {zip}.")


@tool(effect="read", trusted=True, vouches=["user_id"])
def get_user_details(ctx: ToolContext, user_id: str) -> Json:
    """Get the identified customer's address, payment methods and order ids."""
    return _shop(ctx).user(user_id)


@tool(effect="read", trusted=True, vouches=["order_id"])
def get_order_details(ctx: ToolContext, order_id: str) -> Json:
    """Get one of the identified customer's orders. Its id starts with #W."""
    return _shop(ctx).order(order_id)


@tool(effect="read", trusted=True)
def list_all_product_types(ctx: ToolContext) -> dict[str, str]:
    """Get each product's id, by its name."""
    return {product["name"]: id for id, product in _shop(ctx).db["products"].items()}


@tool(effect="read", trusted=True)
def get_product_details(ctx: ToolContext, product_id: str) -> Json:
    """Get a product's variants, each with its item id, options, price and availability."""
    product = _shop(ctx).db["products"].get(product_id)
    if not product:
        raise NothingFound(f"There is no product {product_id}.")
    return product


@tool(effect="read", trusted=True, vouches=["item_id"])
def get_item_details(ctx: ToolContext, item_id: str) -> Json:
    """Get one variant of a product."""
    for product in _shop(ctx).db["products"].values():
        if item_id in product["variants"]:
            return product["variants"][item_id]
    raise NothingFound(f"There is no item {item_id}.")


# An address is no target: the customer dictates it, so no trusted place could hold it.
@tool(effect="reversible", idempotent=True, targets=["user_id"])
def modify_user_address(
    ctx: ToolContext,
    user_id: str,
    address1: str,
    address2: str,
    city: str,
    state: str,
    country: str,
    zip: str,
) -> Json:
    """Change the customer's default address."""
    with _changing(ctx) as shop:
        user = shop.user(user_id)
        user["address"].update(address1=address1, address2=address2, city=city, state=state, zip=zip)
        user["address"].update(country=country)
    return user


@tool(effect="reversible", idempotent=True, targets=["order_id"])
def modify_pending_order_address(
    ctx: ToolContext,
    order_id: str,
    address1: str,
    address2: str,
    city: str,
    state: str,
    country: str,
    zip: str,
) -> Json:
    """Change where a pending order is shipped to."""
    with _changing(ctx) as shop:
        order = shop.order(order_id, "pending")
        order["address"].update(address1=address1, address2=address2, city=city, state=state, zip=zip)
        order["address"].update(country=country)
    return order


@tool(effect="irreversible", targets=["order_id", "payment_method_id"])
def modify_pending_order_payment(ctx: ToolContext, order_id: str, payment_method_id: str) -> Json:
    """Pay for a pending order with another method, and refund the first."""
    with _changing(ctx) as shop:
        order = shop.order(order_id, "pending")
        paid = _paid(order)
        if payment_method_id in paid:
            raise ToolError("The order is already paid with that method.")
        shop.charge(order, payment_method_id, round(sum(paid.values()), 2))
        for method, amount in paid.items():
            shop.charge(order, method, -amount)
    return order


@tool(effect="irreversible", targets=["order_id", "item_ids", "new_item_ids", "payment_method_id"])
def modify_pending_order_items(
    ctx: ToolContext, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
) -> Json:
    """Swap items of a pending order for other variants, and pay the difference. The order is then fixed."""
    with _changing(ctx) as shop:
        order = shop.order(order_id, "pending")
        swaps = shop.swaps(order, item_ids, new_item_ids)
        shop.charge(order, payment_method_id, _difference(swaps))
        for item, variant in swaps:
            item.update(item_id=variant["item_id"], price=variant["price"], options=variant["options"])
        order["status"] = "pending (items modified)"
    return order


@tool(effect="irreversible", targets=["order_id"])
def cancel_pending_order(
    ctx: ToolContext, order_id: str, reason: Literal["no longer needed", "ordered by mistake"]
) -> Json:
    """Cancel a pending order, and refund it to where it was paid from."""
    with _changing(ctx) as shop:
        order = shop.order(order_id, "pending")
        for method, amount in _paid(order).items():
            shop.charge(order, method, -amount)
        order.update(status="cancelled", cancel_reason=reason)
    return order


@tool(effect="irreversible", targets=["order_id", "item_ids", "payment_method_id"])
def return_delivered_order_items(
    ctx: ToolContext, order_id: str, item_ids: list[str], payment_method_id: str
) -> Json:
    """Start the return of items of a delivered order. An order can have one return or one exchange."""
    with _changing(ctx) as shop:
        order = shop.order(order_id, "delivered")
        _items(order, item_ids)
        if shop.method(payment_method_id)["source"] != "gift_card" and payment_method_id not in _paid(order):
            raise ToolError("A refund goes to the method that paid, or to one of the customer's gift cards.")
        order.update(status="return requested", return_items=sorted(item_ids), refund_to=payment_method_id)
    return order


@tool(effect="irreversible", targets=["order_id", "item_ids", "new_item_ids", "payment_method_id"])
def exchange_delivered_order_items(
    ctx: ToolContext, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
) -> Json:
    """Start the exchange of items of a delivered order for other variants. This can be done once."""
    with _changing(ctx) as shop:
        order = shop.order(order_id, "delivered")
        difference = _difference(shop.swaps(order, item_ids, new_item_ids))
        shop.method(payment_method_id, covering=difference)
        order["status"] = "exchange requested"
        order["exchange"] = {
            "items": sorted(item_ids),
            "new_items": sorted(new_item_ids),
            "payment_method_id": payment_method_id,
            "price_difference": difference,
        }
    return order


@tool(effect="irreversible", targets=[])
def transfer_to_human_agents(ctx: ToolContext, summary: str) -> str:
    """Pass the customer on to the shop's staff, with a summary of what they need."""
    with _changing(ctx) as shop:
        shop.state["transferred"] = summary
    return "The customer is in the staff's queue."
