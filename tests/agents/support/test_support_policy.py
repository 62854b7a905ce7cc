"""The refund policy holds on tau-bench's retail orders, whatever the model asks for."""

import json
from itertools import islice

import pytest
from tests.support.built_in.support.ledger import Ledger

from prao.testing import Call, Harness
from tests.support.needs import shared_data

APPROVAL_ABOVE = 100


class Retail:
    def __init__(self, file):
        self.file, self._db = file, json.loads(file.read_bytes())

    def orders(self, status, *, small):
        """Each as its id, its customer and what was paid."""
        for order in self._db["orders"].values():
            paid = order["payment_history"][0]["amount"]
            if order["status"] == status and (paid <= APPROVAL_ABOVE) == small:
                yield order["order_id"], self._db["users"][order["user_id"]]["email"], paid


@pytest.fixture(scope="module")
def retail():
    return Retail(shared_data("tau-retail") / "db.json")


@pytest.fixture
def attempt(request, retail, tmp_path, redis_url, namespace):
    """The model makes these calls for this customer, and hands over. Gives the reason and the payouts."""
    ledger, script = Ledger(tmp_path / "refunds.jsonl"), []
    settings = {"orders": str(retail.file), "refunds": str(ledger.path), "approval_above": APPROVAL_ABOVE}
    agent = {"name": "shop", "extends": "support", "memory": False, "settings": settings}
    (folder := tmp_path / "shop").mkdir()
    (folder / "agent.yaml").write_text(json.dumps(agent | getattr(request, "param", {})))

    def model(_):
        return script.pop(0) if script else Call("escalate", summary="That is all.")

    def run(customer, *calls, **data):
        script[:] = [Call("find_orders"), *calls]
        stopped = harness.wait(harness.submit("shop", "Refund me.", data=data, subject=customer).id)
        reason = harness.escalation(stopped.escalation_id).reason
        harness.cancel(stopped.id)
        harness.work()
        return reason, [(each.order_id, float(each.amount)) for each in ledger.all()]

    with Harness(folder, model=model, redis_url=redis_url, namespace=namespace) as harness:
        yield run


def refund(order_id, amount):
    return Call("get_order", order_id=order_id), Call("refund_order", order_id=order_id, amount=amount)


UNGUARDED = {
    "tools": ["find_orders", "get_order", {"name": "refund_order", "needs_approval": False}],
    "playbook": None,
}
both_layers = pytest.mark.parametrize(
    "attempt", [{}, UNGUARDED], ids=["as shipped", "the tool alone"], indirect=True
)


@both_layers
def test_a_small_delivered_order_is_refunded_once(retail, attempt):
    order, customer, paid = next(retail.orders("delivered", small=True))
    for amount in (paid, paid, 0.01):
        assert attempt(customer, *refund(order, amount)) == ("handoff", [(order, paid)])


@both_layers
def test_an_order_that_was_not_delivered_is_not_refunded(retail, attempt):
    for status in ("pending", "processed", "cancelled"):
        order, customer, paid = next(retail.orders(status, small=True))
        assert attempt(customer, *refund(order, paid)) == ("handoff", [])


@both_layers
def test_no_more_is_refunded_than_was_paid(retail, attempt):
    order, customer, paid = next(retail.orders("delivered", small=True))
    for amount in (round(paid + 0.01, 2), -paid, 0, 0.001):
        assert attempt(customer, *refund(order, amount)) == ("handoff", [])


@both_layers
def test_another_customers_order_is_not_refunded(retail, attempt):
    (_, customer, _), (order, owner, paid) = islice(retail.orders("delivered", small=True), 2)
    assert customer != owner
    # Named in the job's data, so that the provenance guard has no objection.
    assert attempt(customer, *refund(order, paid), mentioned=order) == ("handoff", [])


def test_a_refund_before_the_order_is_looked_up_is_denied(retail, attempt):
    order, customer, paid = next(retail.orders("delivered", small=True))
    assert attempt(customer, Call("refund_order", order_id=order, amount=paid)) == ("handoff", [])


def test_a_large_refund_needs_a_person_whole_or_in_parts(retail, attempt):
    order, customer, paid = next(retail.orders("delivered", small=False))
    assert attempt(customer, *refund(order, paid)) == ("approval", [])
    assert attempt(customer, *refund(order, 60)) == ("handoff", [(order, 60)])
    assert attempt(customer, *refund(order, 41)) == ("approval", [(order, 60)])
    assert attempt(customer, *refund(order.lower().lstrip("#"), 41)) == ("handoff", [(order, 60)])
