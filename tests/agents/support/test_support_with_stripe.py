"""The support agent on Stripe's SDK, against localstripe."""

import json
import signal
from contextlib import ExitStack

import pytest

from prao.testing import Call, Finish, Harness
from tests.support.stripe_server import KEY, RATE_LIMITED_KEY, local_stripe
from tests.support.waiting import free_port

ANN = "ann@example.com"


@pytest.fixture(scope="module")
def stripe():
    with local_stripe() as server:
        yield server


def write_agent(agents, url, **settings):
    settings = {"orders": "stripe", "refunds": "stripe", "stripe_url": url} | settings
    (folder := agents / "shop").mkdir(parents=True)
    agent = {"name": "shop", "extends": "support", "memory": False, "settings": settings}
    (folder / "agent.yaml").write_text(json.dumps(agent))
    return folder


@pytest.fixture
def shop(stripe, tmp_path, redis_url, namespace, monkeypatch):
    with ExitStack() as stack:

        def make(*, url=stripe.url, key=KEY, model=None, **settings):
            monkeypatch.setenv("STRIPE_API_KEY", key)
            folder = write_agent(tmp_path, url, **settings)
            return stack.enter_context(Harness(folder, model=model, redis_url=redis_url, namespace=namespace))

        yield make


def ask_for_refund(client, order_id, customer=ANN, **data):
    return client.submit(
        "shop", data={"order_id": order_id, "request": "refund", **data}, subject=customer
    ).id


def test_a_worker_killed_after_stripe_has_refunded_does_not_refund_again(stripe, fleet):
    # Only part of it, so that neither the policy nor Stripe would refuse a second refund.
    charge = stripe.charge(ANN, 9000)
    write_agent(fleet.agents, stripe.url)
    doomed = fleet.start(STRIPE_API_KEY=KEY, PRAO_FAULT="act.after_call")
    run_id = ask_for_refund(fleet.client, charge, amount=19.99)
    assert doomed.process.wait(120) == -signal.SIGKILL
    assert stripe.refunded(charge) == [1999]

    fleet.start(STRIPE_API_KEY=KEY)
    run = fleet.client.wait(run_id, timeout=120)

    assert (run.status, run.output["refund"]) == ("succeeded", "sent")
    assert stripe.refunded(charge) == [1999]
    assert KEY not in "".join(entry.model_dump_json() for entry in fleet.client.trace(run_id))


def test_after_a_day_the_refund_is_found_and_not_made_again(stripe, shop):
    charge, harness = stripe.charge(ANN, 9000), shop()
    harness.crash_at("act.after_call")
    run_id = ask_for_refund(harness, charge, amount=10)
    harness.work()
    harness._store.connection.clock_offset += 86_400  # `advance` would stop at the lease on its way

    assert harness.wait(run_id).output["refund"] == "sent"
    assert any("reconcile found" in entry.data.get("how", "") for entry in harness.trace(run_id))
    assert stripe.refunded(charge) == [1000]


def test_a_model_finds_the_customers_charge_and_refunds_it_in_its_own_units(stripe, shop):
    charge = stripe.charge("yuki@example.com", 900, "jpy")
    stripe.charge(ANN, 500)
    model = [Call("find_orders"), Call("get_order", order_id=charge)]
    model += [Call("refund_order", order_id=charge, amount=900), Finish({"reply": "Done.", "refund": "sent"})]
    harness = shop(model=model, approval_above=1000)

    run = harness.wait(harness.submit("shop", "Refund it.", subject="yuki@example.com").id)

    assert [(order["order_id"], order["paid"]) for order in run.calls[0].result] == [(charge, 900)]
    assert (run.status, stripe.refunded(charge)) == ("succeeded", [900])


def test_an_order_in_a_file_is_refunded_through_its_payment(stripe, shop, tmp_path):
    payment, orders = stripe.payment_intent(ANN, 2490), tmp_path / "orders.csv"
    orders.write_text(f"order_id,email,status,total,payment_id\n7,{ANN},delivered,24.90,{payment}\n")
    harness = shop(orders=str(orders))

    runs = [harness.wait(ask_for_refund(harness, "7")) for _ in range(2)]

    assert [run.output["refund"] for run in runs] == ["sent", "none"]
    assert stripe.refunded(payment) == [2490]


@pytest.mark.parametrize(
    ("trouble", "advice"),
    [
        ({"key": ""}, "Set STRIPE_API_KEY"),
        ({"key": "wrong"}, "Check STRIPE_API_KEY"),
        ({"url": f"http://127.0.0.1:{free_port()}"}, "could not be reached"),
        ({"key": RATE_LIMITED_KEY}, "limiting requests"),
        ({}, "This customer has no order"),
    ],
    ids=["no key", "wrong key", "down", "rate limit", "another customer"],
)
def test_trouble_goes_to_a_person_with_what_to_do(stripe, shop, trouble, advice):
    charge, harness = stripe.charge("ben@example.com", 900), shop(**trouble)

    run = harness.wait(ask_for_refund(harness, charge))

    assert advice in harness.escalation(run.escalation_id).summary
    assert stripe.refunded(charge) == []
