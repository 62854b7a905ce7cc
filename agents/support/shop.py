"""What an agent's settings connect: where its orders are, and where its refunds go."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from pydantic import ValidationError

from prao import NothingFound, ToolContext, ToolError
from prao.connectors.documents import read_each
from prao.connectors.orders import Order, Orders, Refund
from prao.connectors.stripe import Stripe
from prao.kit import shortened, validation_message
from prao.tables import Spelling

from .files import OrdersFile, OrdersFiles
from .ledger import Ledger
from .policy import RefundPolicy, may_see


class Shop:
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx, self.today = ctx, ctx.now.date()
        try:
            self.policy = RefundPolicy.model_validate(ctx.settings.get("refund_policy") or {})
        except ValidationError as error:
            raise ToolError(f"The setting `refund_policy` is wrong. {validation_message(error)}") from None
        self.orders = self._orders()
        self.payments: Stripe | Ledger | None = None
        if where := ctx.settings.get("refunds"):
            self.payments = self._stripe() if where == "stripe" else Ledger(ctx.locate(where))

    def order(self, order_id: str) -> Order:
        order = self.orders.order(order_id)
        if order and "email" in order.doubts:
            subject = self._ctx.signal.subject
            if subject and not order.belongs_to(subject) and ("@" in subject or not order.customers):
                raise ToolError(f"It is not known whose order this is. {order.doubts['email']}")
        # One answer for both, so that nobody learns which orders other people have.
        if not order or not may_see(self._ctx.signal, order):
            proof = "" if self._ctx.signal.subject else ", and for the email address that it was placed with"
            raise NothingFound(
                f'This customer has no order "{shortened(order_id, 80)}". Ask for its number again{proof}.'
            )
        return order

    def report(self, order: Order) -> dict[str, Any]:
        """For orders from a file, how it was read."""
        return self.orders.report(order) if isinstance(self.orders, OrdersFile | OrdersFiles) else {}

    def refunds(self, order: Order) -> list[Refund]:
        return self.payments.refunds(order) if self.payments else []

    def after(self, order: Order, refunds: list[Refund]) -> Order:
        """Stripe knows of every refund. A ledger knows only its own, so they add to those in the file."""
        total = sum((refund.amount for refund in refunds), Decimal(0))
        both = max if isinstance(self.payments, Stripe) else Decimal.__add__
        return replace(order, refunded=min(order.paid, both(order.refunded, total)))

    def _orders(self) -> Orders:
        ctx = self._ctx
        try:
            spelling = Spelling.model_validate(ctx.settings)
        except ValidationError as error:
            raise ToolError(f"A setting is wrong. {validation_message(error)}") from None
        where, currency = ctx.settings.get("orders"), str(ctx.settings.get("currency") or "USD")
        if where == "stripe":
            return self._stripe()
        if where:
            return OrdersFile.at(ctx.locate(where), currency, spelling)
        # Whoever sent the file could have written it, so it never leads to more than a draft.
        if (sent := ctx.signal.data.get("files")) and not ctx.settings.get("refunds"):
            read, unread = read_each(ctx, sent, lambda raw, name: OrdersFile(raw, name, currency, spelling))
            return OrdersFiles(list(read.values()), list(unread.values()))
        raise ToolError(
            "No orders are connected. Set `orders` in the agent's settings to a CSV or JSON file, or to "
            "`stripe`. While refunds are drafts, a file sent with the job (--file) will also do."
        )

    def _stripe(self) -> Stripe:
        return Stripe(self._ctx.settings.get("stripe_key"), self._ctx.settings.get("stripe_url"))
