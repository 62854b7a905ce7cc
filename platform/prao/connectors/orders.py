"""An order and a refund, whichever service holds them."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Literal, Protocol

from prao.kit import Record


def plain(name: str) -> str:
    """People write one order as `#W12`, `w12` and ` W12`."""
    return name.strip().removeprefix("#").casefold()


@dataclass(frozen=True)
class Order:
    id: str
    status: str
    paid: Decimal
    currency: str
    refunded: Decimal = Decimal(0)
    customers: tuple[str, ...] = ()
    """The names of the one customer: an address, an id."""
    since: date | None = None
    """When it was delivered or, where that is not known, placed."""
    items: list[dict[str, str | float]] = field(default_factory=list)
    payment: str | None = None
    """Its charge or payment intent at Stripe."""
    other_ids: tuple[str, ...] = ()
    """What else it is called, as a shop has both a number for customers and an id of its own."""
    counts_as: tuple[str, ...] = ()
    """Further statuses that are true of it: one that is `succeeded` is also `paid`."""
    doubts: dict[str, str] = field(default_factory=dict)
    """For each field that is unknown although the source may hold it, a question for a person."""

    @property
    def decimals(self) -> int:
        """How many its currency has: 2 for dollars, and 0 for yen."""
        from babel.numbers import get_currency_precision

        return get_currency_precision(self.currency)

    def is_called(self, name: str) -> bool:
        return plain(name) in map(plain, (self.id, *self.other_ids))

    def belongs_to(self, customer: str) -> bool:
        return plain(customer) in map(plain, self.customers)

    def money(self, amount: Decimal) -> str:
        return (
            f"{amount:,.{max(self.decimals, -int(amount.normalize().as_tuple().exponent))}f} {self.currency}"
        )


class Refund(Record):
    id: str
    order_id: str
    amount: Decimal
    currency: str
    state: Literal["recorded", "sent", "requires_action"]
    """`recorded` is still to be paid, and `sent` is on its way. With `requires_action`, the payment service
    waits for the customer's bank details."""
    key: str | None = None
    """The idempotency key of the call that made it."""


class Orders(Protocol):
    def order(self, order_id: str) -> Order | None: ...

    def orders_of(self, customer: str) -> list[Order]: ...
