"""Looking orders up, and refunding them."""

from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from prao import NothingFound, ToolContext, ToolError, tool
from prao.connectors.orders import Order, Refund

from .help_articles import search_help
from .requests import read_request
from .shop import Shop

__all__ = ["find_orders", "get_order", "read_request", "refund_order", "search_help"]


@tool(effect="read", trusted=True)
def find_orders(ctx: ToolContext) -> list[dict[str, Any]]:
    """List this customer's orders. Use it before you ask them for an order's number."""
    if not ctx.signal.subject:
        raise ToolError("It is not known who the customer is. Ask for the order's number and their email.")
    if not (orders := Shop(ctx).orders.orders_of(ctx.signal.subject)):
        raise NothingFound("This customer has no orders. They may have ordered under another address.")
    return [_outline(order) | {"items": [item["name"] for item in order.items]} for order in orders]


@tool(effect="read", vouches=["order_id"])
def get_order(ctx: ToolContext, order_id: str) -> dict[str, Any]:
    """Look up one of this customer's orders. `refundable` is the most that the policy lets you refund.

    If the result has a `question`, a refund must wait for a person: escalate with that question.
    """
    shop = Shop(ctx)
    order = shop.order(order_id)
    order = shop.after(order, shop.refunds(order))
    refundable, refusal = shop.policy.refundable(order, shop.today), shop.policy.refusal(order, shop.today)
    question = shop.policy.question(order, shop.today)
    if question:
        policy = "A colleague has to check whether it can be refunded."
    elif refusal:
        policy = f"It cannot be refunded: {refusal}."
    else:
        policy = f"Up to {order.money(refundable)} can be refunded."
    return {
        **_outline(order),
        "refunded": float(order.refunded),
        "refundable": float(refundable),
        "policy": policy,
        **({"question": question} if question else {}),
        "items": order.items,
        **shop.report(order),
    }


@tool(effect="irreversible", idempotent=True, targets=["order_id"], requires=["refunds"], timeout=120)
def refund_order(ctx: ToolContext, order_id: str, amount: Annotated[float, Field(gt=0)]) -> dict[str, Any]:
    """Refund an order, always to the way it was paid. It cannot be undone.

    Call get_order first, and use its `order_id`. `amount` is in the order's currency, such as 24.90, and at
    most `refundable`. The result's `state` is `sent`, `recorded` if the shop has still to pay it, or
    `requires_action` if the customer must first give their bank details.
    """
    shop, asked = Shop(ctx), Decimal(str(amount))
    if not shop.payments:
        raise ToolError("Refunds are not connected. Set `refunds` to `stripe`, or to a file to list them in.")
    order = shop.order(order_id)
    with shop.payments.exclusive():
        earlier = shop.refunds(order)
        if made := _made_by(ctx, earlier):
            return _receipt(made, order)
        order = shop.after(order, earlier)
        if refusal := shop.policy.refusal(order, shop.today):
            raise ToolError(f"Order {order.id} cannot be refunded: {refusal}. Tell the customer so.")
        if question := shop.policy.question(order, shop.today):
            raise ToolError(
                f"Order {order.id} cannot be refunded until a person has answered this. {question}"
            )
        if asked > (most := shop.policy.refundable(order, shop.today)):
            raise ToolError(
                f"At most {order.money(most)} of order {order.id} can be refunded. Ask for no more."
            )
        if asked != most and asked != round(asked, order.decimals):
            raise ToolError(
                f"{order.currency} has {order.decimals} decimals, and {asked} has more. Round it down."
            )
        return _receipt(shop.payments.refund(order, asked, ctx.idempotency_key, ctx.run_id), order)


@refund_order.reconcile
def _find_refund(ctx: ToolContext, order_id: str, amount: float) -> dict[str, Any] | None:
    shop = Shop(ctx)
    order = shop.order(order_id)
    made = _made_by(ctx, shop.refunds(order))
    return _receipt(made, order) if made else None


def _made_by(ctx: ToolContext, refunds: list[Refund]) -> Refund | None:
    return next((refund for refund in refunds if refund.key == ctx.idempotency_key), None)


def _outline(order: Order) -> dict[str, Any]:
    dated = {"date": order.since} if order.since else {}
    return {
        "order_id": order.id,
        "status": order.status,
        "paid": float(order.paid),
        "currency": order.currency,
    } | dated


def _receipt(refund: Refund, order: Order) -> dict[str, Any]:
    fate = {
        "sent": "is on its way",
        "recorded": "is booked, and will be paid out",
        "requires_action": "cannot be paid until you give your bank details. Stripe will email you a link",
    }[refund.state]
    return {
        "refund_id": refund.id,
        "state": refund.state,
        "amount": float(refund.amount),
        "currency": refund.currency,
        "message": f"Your refund of {order.money(refund.amount)} for order {order.id} {fate}.",
    }
