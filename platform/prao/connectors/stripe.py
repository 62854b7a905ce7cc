"""Stripe, through its SDK. An order there is a charge or a payment intent."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

from prao import RetryLater, ToolError
from prao.connectors.orders import Order, Refund
from prao.connectors.statuses import raise_if_temporary
from prao.kit import extra

_MOST_ORDERS = 100
_KEY = "prao_key"
# From Stripe's page on currencies. It counts ISK and UGX in hundredths, whatever ISO 4217 says.
_WHOLE = "BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF"
_THOUSANDTHS = "BHD JOD KWD OMR TND"


def _decimals(currency: str) -> int:
    return 0 if currency.upper() in _WHOLE.split() else 3 if currency.upper() in _THOUSANDTHS.split() else 2


def _amount(units: int, currency: str) -> Decimal:
    return Decimal(units).scaleb(-_decimals(currency))


def _sdk() -> Any:
    with extra("stripe"):
        import stripe
    return stripe


@lru_cache(maxsize=64)
def _client(key: str, url: str | None) -> Any:
    sdk = _sdk()
    # The SDK's own retries would hold a worker.
    options = {"max_network_retries": 0, "http_client": sdk.RequestsClient(timeout=15)}
    return sdk.StripeClient(key, base_addresses={"api": url.rstrip("/")} if url else None, **options).v1


class Stripe:
    exclusive = nullcontext
    """Stripe itself refuses to refund more than was charged."""

    def __init__(self, key: str | None, url: str | None) -> None:
        if not key:
            raise ToolError("Stripe has no key. Set STRIPE_API_KEY where the workers run.")
        self._api = _client(key, url)

    def order(self, order_id: str) -> Order | None:
        if not (charge := self._charge(order_id.strip())):
            return None
        return self._as_order(charge, order_id.strip(), self._names(charge.get("customer")))

    def orders_of(self, customer: str) -> list[Order]:
        with _explained():
            ids = [each.id for each in self._api.customers.list({"email": customer}).auto_paging_iter()]
            ids += [customer] if re.fullmatch(r"cus_\w+", customer) else []
            pages = ((id, self._api.charges.list({"customer": id, "limit": _MOST_ORDERS})) for id in ids)
            charges = ((id, each.to_dict()) for id, page in pages for each in page.auto_paging_iter())
            return [self._as_order(c, c["id"], [customer, id]) for id, c in islice(charges, _MOST_ORDERS)]

    def refunds(self, order: Order) -> list[Refund]:
        with _explained():
            listed = self._api.refunds.list({"charge": self._payment(order)["id"], "limit": 100})
            standing = (
                each for each in listed.auto_paging_iter() if each.status not in ("failed", "canceled")
            )
            return [_as_refund(each.to_dict(), order) for each in standing]

    def refund(self, order: Order, amount: Decimal, key: str, run_id: str) -> Refund:
        units = amount.scaleb(_decimals(order.currency))
        if units != int(units):
            raise ToolError(f"{amount} is finer than the smallest unit of {order.currency}. Round it down.")
        # Stripe forgets an idempotency key after a day. The copy in the metadata stays.
        metadata = {_KEY: key, "prao_run": run_id}
        asked = {"charge": self._payment(order)["id"], "amount": int(units), "metadata": metadata}
        with _explained(writing=True):
            made = self._api.refunds.create(asked, {"idempotency_key": key}).to_dict()
        if made["status"] in ("failed", "canceled"):
            why = made.get("failure_reason") or made["status"]
            raise ToolError(f"Stripe could not make refund {made['id']} ({why}). Hand this to a person.")
        return _as_refund(made, order)

    def _payment(self, order: Order) -> dict[str, Any]:
        if not (charge := self._charge(order.payment or "")):
            raise ToolError(
                f"Stripe has no payment for order {order.id}. In an orders file, the column `payment_id` "
                "must hold its charge or payment intent."
            )
        if charge["currency"].upper() != order.currency:
            raise ToolError(
                f"Order {order.id} is in {order.currency}, and its payment at Stripe is in "
                f"{charge['currency'].upper()}. Correct the orders file, or the setting `currency`."
            )
        return charge

    def _charge(self, id: str) -> dict[str, Any] | None:
        if not re.fullmatch(r"(ch|py|pi)_\w{1,200}", id, re.ASCII):
            return None
        with _explained():
            try:
                if id.startswith("pi_"):
                    latest = self._api.payment_intents.retrieve(id).to_dict().get("latest_charge")
                    return self._charge((latest["id"] if isinstance(latest, dict) else latest) or "")
                return dict(self._api.charges.retrieve(id).to_dict())
            except _sdk().InvalidRequestError as error:
                if error.http_status != 404:
                    raise
                return None

    def _names(self, customer: str | None) -> list[str | None]:
        with _explained():
            return (
                [self._api.customers.retrieve(customer).to_dict().get("email"), customer] if customer else []
            )

    def _as_order(self, charge: dict[str, Any], order_id: str, names: list[str | None]) -> Order:
        currency = charge["currency"].upper()
        status = "paid" if charge["status"] == "succeeded" else charge["status"]
        if status == "paid" and (charge.get("disputed") or not charge["captured"]):
            status = "disputed" if charge.get("disputed") else "not captured"
        addresses = [charge.get("receipt_email"), (charge.get("billing_details") or {}).get("email")]
        return Order(
            id=order_id,
            status=status,
            paid=_amount(charge.get("amount_captured", charge["amount"]), currency),
            refunded=_amount(charge["amount_refunded"], currency),
            currency=currency,
            customers=tuple(filter(None, [*names, *addresses])),
            since=datetime.fromtimestamp(charge["created"], UTC).date(),
            items=[{"name": charge["description"]}] if charge.get("description") else [],
            payment=charge["id"],
        )


def _as_refund(refund: dict[str, Any], order: Order) -> Refund:
    return Refund(
        id=refund["id"],
        order_id=order.id,
        amount=_amount(refund["amount"], order.currency),
        currency=order.currency,
        state="sent",
        key=(refund.get("metadata") or {}).get(_KEY),
    )


@contextmanager
def _explained(*, writing: bool = False) -> Iterator[None]:
    sdk = _sdk()
    try:
        yield
    except (sdk.AuthenticationError, sdk.PermissionError):
        raise ToolError(
            "Stripe refused the key. Check STRIPE_API_KEY: it must read charges, payment intents and "
            "customers, and write refunds."
        ) from None
    except sdk.StripeError as error:
        advice = "If this lasts, check the network and `stripe_url`."
        status = 429 if isinstance(error, sdk.RateLimitError) else error.http_status or 0
        raise_if_temporary("Stripe", status, error.headers, advice=advice, writing=writing)
        if isinstance(error, sdk.InvalidRequestError | sdk.CardError):
            raise ToolError(f"Stripe refused: {error.user_message} Hand this to a person.") from None
        if writing:  # the request may have landed
            raise
        raise RetryLater(f"Stripe could not be reached, or gave no result. {advice}") from None
