"""Guests, letter case and refunds that wait. The support agent's tests cover the rest."""

import json

import pytest

from prao import RetryLater, ToolError
from prao.connectors.stripe import Stripe
from prao.testing import Harness
from tests.support.openapi_double import Reply
from tests.support.stripe_double import SEARCH, SESSIONS, StripeDouble

ANN = "ann@example.com"
FORBIDDEN = Reply(403, {"error": {"message": "The provided key 'rk_test_***abcd' lacks a permission."}})


@pytest.fixture
def double():
    with StripeDouble() as running:
        yield running


@pytest.fixture
def stripe(double):
    return Stripe("sk_test_double", double.url)


@pytest.mark.parametrize("asking", [ANN, " ANN@example.com"])
def test_orders_are_found_wherever_stripe_has_the_address_and_in_any_case(double, stripe, asking):
    old = [double.pay(customer="Ann@Example.com"), double.pay(checkout=ANN)]
    for other in f"jo.{ANN}", f"{ANN}.au":
        double.pay(customer=other, checkout=other, billing=other)
    for _ in range(300):
        double.pay(billing="bob@example.com")
    new = [double.pay(billing="Ann@example.com"), double.pay(customer=ANN, checkout=ANN, billing=ANN)]

    orders = stripe.orders_of(asking)

    assert [order.id for order in orders] == (old + new)[::-1]
    assert all(order.belongs_to(ANN) for order in orders)


def test_a_guests_order_is_theirs_and_nobody_elses(double, stripe):
    order = stripe.order(double.pay(checkout="Ann@example.com"))
    assert order.belongs_to(ANN) and not order.belongs_to("bob@example.com")


def test_an_address_stays_text_in_a_search(double, stripe):
    double.pay(customer=ANN)
    assert stripe.orders_of(f'x\\" OR email:"{ANN}') == []


@pytest.mark.parametrize(
    ("operation", "refusal", "advice"),
    [
        (SESSIONS, FORBIDDEN, "read customers and Checkout Sessions"),
        (SEARCH, Reply(400, {"error": {"message": "Search is unavailable in your region."}}), "your region"),
    ],
)
def test_a_search_that_was_refused_is_not_reported_as_no_orders(
    double, stripe, caplog, operation, refusal, advice
):
    charge = double.pay(billing=ANN)
    double.fail(operation, *[refusal] * 3)

    assert [order.id for order in stripe.orders_of(ANN)] == [charge] and advice in caplog.text
    assert stripe.order(charge).belongs_to(ANN)
    with pytest.raises(ToolError, match=advice):
        stripe.orders_of("bob@example.com")


def test_a_search_that_is_limited_is_tried_again(double, stripe):
    double.fail(SEARCH, Reply(429, {"error": {}}))
    with pytest.raises(RetryLater):
        stripe.orders_of(ANN)


@pytest.mark.parametrize(
    ("made", "state", "told"),
    [
        ({"status": "requires_action"}, "requires_action", "until you give your bank details"),
        ({"status": "pending", "pending_reason": "insufficient_funds"}, "recorded", "will be paid out"),
        ({"status": "pending", "pending_reason": "processing"}, "sent", "on its way"),
    ],
)
def test_a_guest_is_told_truly_where_the_refund_stands(
    double, tmp_path, redis_url, namespace, made, state, told
):
    charge, double.next_refund = double.pay(checkout=ANN), made
    settings = {
        "orders": "stripe",
        "refunds": "stripe",
        "stripe_url": double.url,
        "stripe_key": "sk_test_double",
    }
    (folder := tmp_path / "shop").mkdir()
    agent = {"name": "shop", "extends": "support", "memory": False, "settings": settings}
    (folder / "agent.yaml").write_text(json.dumps(agent))

    with Harness(folder, redis_url=redis_url, namespace=namespace) as h:
        asked = {"order_id": charge, "request": "refund"}
        first, second = (h.wait(h.submit("shop", data=asked, subject=ANN).id) for _ in range(2))

    assert (first.output["refund"], second.output["refund"], len(double.refunds)) == (state, "none", 1)
    assert told in first.output["reply"]
