"""Who may see an order, and how much of it may be refunded."""

import re
from datetime import date
from decimal import Decimal

from pydantic import NonNegativeInt

from prao.connectors.orders import Order
from prao.kit import Config, Signal


class RefundPolicy(Config):
    statuses: list[str] = ["delivered", "paid"]
    within_days: NonNegativeInt | None = None

    def refusal(self, order: Order, today: date) -> str | None:
        """Why nothing can be refunded, in words for the customer."""
        if order.refunded >= order.paid:
            return "it has already been refunded in full" if order.paid > 0 else "nothing was paid for it"
        if {order.status, *order.counts_as}.isdisjoint(map(str.casefold, self.statuses)):
            return f"it is {order.status}, and we refund orders that are {' or '.join(self.statuses)}"
        if order.since and self.within_days is not None and (today - order.since).days > self.within_days:
            return f"it dates from {order.since}, and we refund within {self.within_days} days"
        return None

    def question(self, order: Order, today: date) -> str | None:
        """What a person must settle first, if nothing else stands in the way of a refund."""
        matter = ["total", "refunded", "currency", *(["date"] if self.within_days is not None else [])]
        asked = " ".join(order.doubts[name] for name in matter if name in order.doubts)
        return asked if asked and not self.refusal(order, today) else None

    def refundable(self, order: Order, today: date) -> Decimal:
        return (
            Decimal(0)
            if self.refusal(order, today) or self.question(order, today)
            else order.paid - order.refunded
        )


def may_see(signal: Signal, order: Order) -> bool:
    """The subject is the customer. With none, the job's data names the order or its text names the buyer."""
    if signal.subject and order.customers:
        return order.belongs_to(signal.subject)
    messages = [signal, *signal.messages]
    named = (str(each.data.get("order_id", "")) for each in messages if not each.origin.untrusted)
    addresses = (
        word for each in messages for word in re.findall(r"[^\s<>(),;:\"]+", each.text) if "@" in word
    )
    return any(map(order.is_called, named)) or any(order.belongs_to(a.strip(".!?'")) for a in addresses)
