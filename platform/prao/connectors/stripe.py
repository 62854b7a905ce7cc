"""Stripe, through its SDK. An order there is a charge or a payment intent."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache, partial
from itertools import islice
from typing import Any, Literal

from prao import RetryLater, ToolError
from prao.connectors.orders import Order, Refund, plain
from prao.connectors.statuses import raise_if_temporary
from prao.kit import extra, shortened

log = logging.getLogger(__name__)

_MOST_ORDERS = 100
_LATEST_CHARGES = 300
"""How many of the whole account's are looked through. Stripe cannot find a charge by its address."""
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
        names = self._names(charge.get("customer"))
        if not any(names[:1]) and (intent := charge.get("payment_intent")):
            # A guest's address may be on the Checkout Session alone.
            with _explained():
                sessions = _optional(lambda: self._api.checkout.sessions.list({"payment_intent": intent}), [])
            names += [(session.get("customer_details") or {}).get("email") for session in sessions]
        return self._as_order(charge, order_id.strip(), names)

    def orders_of(self, customer: str) -> list[Order]:
        """Newest first. `customer` is an email address in any letter case, or a Customer's id."""
        customer, refusals = customer.strip(), list[str]()
        with _explained():
            if re.fullmatch(r"cus_\w+", customer):
                charges = self._charges_of(customer)
            else:
                charges = [
                    each for id in self._customers(customer, refusals) for each in self._charges_of(id)
                ]
                charges += self._guest_charges(customer, refusals)
        if refusals:
            gap = f"Stripe could not be searched for every order. {' '.join(refusals)}"
            if not charges:
                raise ToolError(
                    f"{gap} None was found so far. Ask for the payment's id, or hand this to a person."
                )
            log.warning("%s", gap)
        newest = sorted({each["id"]: each for each in charges}.values(), key=lambda each: -each["created"])
        return [
            self._as_order(each, each["id"], [customer, each.get("customer")])
            for each in newest[:_MOST_ORDERS]
        ]

    def _customers(self, email: str, refusals: list[str]) -> set[str]:
        """The list is up to date but minds letter case. Search does not mind it, but lags by a minute."""
        query = 'email:"{}"'.format(re.sub(r'(["\\])', r"\\\1", email))
        listed = _first(self._api.customers.list({"email": email, "limit": 100}))
        listed += _optional(lambda: self._api.customers.search({"query": query, "limit": 100}), refusals)
        # Search also finds longer addresses that hold the same words.
        return {each["id"] for each in listed if _is_among(email, each.get("email"))}

    def _charges_of(self, customer_id: str) -> list[dict[str, Any]]:
        return _first(self._api.charges.list({"customer": customer_id, "limit": 100}))

    def _guest_charges(self, email: str, refusals: list[str]) -> list[dict[str, Any]]:
        """Checkout and Payment Links make no Customer unless they are told to."""
        latest = _first(self._api.charges.list({"limit": 100}), _LATEST_CHARGES)
        charges = [each for each in latest if _is_among(email, *_addresses(each))]
        for spelling in dict.fromkeys([email, email.lower()]):
            asked = {"customer_details": {"email": spelling}, "status": "complete", "limit": 100}
            asked["expand"] = ["data.payment_intent.latest_charge"]
            sessions = _optional(partial(self._api.checkout.sessions.list, asked), refusals)
            charges += filter(
                None, ((each.get("payment_intent") or {}).get("latest_charge") for each in sessions)
            )
        return charges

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
        return Order(
            id=order_id,
            status=status,
            paid=_amount(charge.get("amount_captured", charge["amount"]), currency),
            refunded=_amount(charge["amount_refunded"], currency),
            currency=currency,
            customers=tuple(filter(None, [*names, *_addresses(charge)])),
            since=datetime.fromtimestamp(charge["created"], UTC).date(),
            items=[{"name": charge["description"]}] if charge.get("description") else [],
            payment=charge["id"],
        )


def _first(listing: Any, most: int = _MOST_ORDERS) -> list[dict[str, Any]]:
    return [each.to_dict() for each in islice(listing.auto_paging_iter(), most)]


def _optional(ask: Callable[[], Any], refusals: list[str]) -> list[dict[str, Any]]:
    """A restricted key may not read Checkout Sessions, and accounts in India have no search."""
    try:
        return _first(ask())
    except _sdk().StripeError as error:
        if error.http_status not in (400, 403, 404):
            raise
        # Stripe's own words for a missing permission quote a part of the key.
        forbidden = "Let STRIPE_API_KEY read customers and Checkout Sessions."
        why = forbidden if error.http_status == 403 else shortened(error.user_message or "", 200)
        refusals += [] if why in refusals else [why]
        return []


def _addresses(charge: dict[str, Any]) -> list[str | None]:
    return [charge.get("receipt_email"), (charge.get("billing_details") or {}).get("email")]


def _is_among(email: str, *addresses: str | None) -> bool:
    return plain(email) in map(plain, filter(None, addresses))


def _state(refund: dict[str, Any]) -> Literal["recorded", "sent", "requires_action"]:
    if refund["status"] == "requires_action":
        return "requires_action"
    held = refund["status"] == "pending" and refund.get("pending_reason") in (
        "insufficient_funds",
        "charge_pending",
    )
    return "recorded" if held else "sent"


def _as_refund(refund: dict[str, Any], order: Order) -> Refund:
    return Refund(
        id=refund["id"],
        order_id=order.id,
        amount=_amount(refund["amount"], order.currency),
        currency=order.currency,
        state=_state(refund),
        key=(refund.get("metadata") or {}).get(_KEY),
    )


@contextmanager
def _explained(*, writing: bool = False) -> Iterator[None]:
    sdk = _sdk()
    try:
        yield
    except (sdk.AuthenticationError, sdk.PermissionError):
        raise ToolError(
            "Stripe refused the key. Check STRIPE_API_KEY: it must read charges, payment intents, "
            "customers and Checkout Sessions, and write refunds."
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
