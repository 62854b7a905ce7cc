"""Orders as shops export them, the file of refunds, and what a rule can read from a message."""

import json
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import pytest
from tests.support.built_in.support.files import OrdersFile
from tests.support.built_in.support.ledger import Ledger
from tests.support.built_in.support.policy import RefundPolicy, may_see
from tests.support.built_in.support.requests import read_request

from prao import ToolError
from prao.connectors.orders import Order
from prao.run.signals import Signal
from prao.tables import Spelling

ANN = "ann@example.com"
RECORD = {"order_id": "07", "email": ANN, "status": "delivered", "total": 1249.5, "currency": "EUR"}
ORDER = Order("07", "delivered", Decimal("1249.50"), "EUR", customers=(ANN,), since=date(2031, 3, 1))


def orders(content):
    return OrdersFile(
        content if isinstance(content, bytes) else content.encode(), "orders", "USD", Spelling()
    )


@pytest.mark.parametrize(
    "content",
    [
        f"order_id,email,status,total,currency\n07,{ANN},delivered,1249.50,eur\n",
        f"Orders\n\nOrder No;Customer Email;Status;Total\n07;{ANN};Delivered;1.249,50 €\n".encode("utf-16"),
        f"id,email,state,amount_cents,currency,item\n07,{ANN},delivered,124950,EUR,Desk\n"
        f"07,{ANN},delivered,124950,EUR,Lamp\n",
        f"id,email,status,total,currency,item\n07.0,{ANN},delivered,1249.5,EUR,Desk\n07.0,,,,,Lamp\n",
        json.dumps([RECORD]),
        json.dumps({"orders": {"07": RECORD}}, indent=2),
        "\n".join(map(json.dumps, [RECORD, RECORD | {"order_id": "8"}])),
    ],
    ids=["csv", "spreadsheet", "a row for each item", "a data frame", "json", "json by id", "json lines"],
)
def test_every_export_gives_the_same_order(content):
    order = orders(content).order("#07")
    assert (order.id, order.status, order.money(order.paid)) == ("07", "delivered", "1,249.50 EUR")
    assert orders(content).orders_of(ANN.upper())[0] == order


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("", "empty"),
        ('[{"order_id": 7', "not valid JSON"),
        ("[1, 2]", "holds no orders"),
        ("order_id,status\n07,paid\n", "total"),
        ("order_id,status,total\n07,paid,lots\n", "lots"),
        ("order_id,status,total\n07,paid,\n08,paid,1\n", "no total for order 07"),
        ("order_id,status,total\n07,paid,1\n07,paid,2\n", "disagree"),
    ],
)
def test_a_bad_export_is_refused_with_its_fault(content, told):
    with pytest.raises(ToolError, match=told):
        orders(content).order("07")


def test_the_last_day_of_the_refund_period_counts():
    policy = RefundPolicy(within_days=30)
    assert [policy.refundable(ORDER, day) for day in (date(2031, 3, 31), date(2031, 4, 1))] == [ORDER.paid, 0]


@pytest.mark.parametrize(
    ("signal", "allowed"),
    [
        ({"subject": "ben@example.com", "data": {"order_id": "07"}, "text": f"I am {ANN}"}, False),
        ({"text": "Refund order 07."}, False),
        ({"text": f"Refund order 07, placed by {ANN}."}, True),
        ({"data": {"order_id": "07"}}, True),
        ({"data": {"order_id": "07"}, "origin": {"untrusted": True}}, False),
    ],
)
def test_who_may_see_an_order(signal, allowed):
    assert may_see(Signal(**signal), ORDER) is allowed


def test_a_damaged_file_of_refunds_is_never_read_as_no_refunds(tmp_path):
    ledger = Ledger(tmp_path / "refunds.jsonl")
    ledger.refund(ORDER, Decimal(5), "key", "run")
    ledger.path.write_bytes(ledger.path.read_bytes()[:-20])
    with pytest.raises(ToolError, match="Line 1"):
        ledger.refunds(ORDER)


@pytest.mark.parametrize(
    ("text", "wants"),
    [
        ("Hi, please refund order #07. Thanks!", "refund"),
        ("Where's my order?", "status"),
        ("Please don't refund it.", "unclear"),
        ("Refund order 08.", "unclear"),
        ("Refund the lamp.", "unclear"),
        ("", "unclear"),
    ],
)
def test_only_a_plain_request_is_read_by_rule(text, wants):
    ctx = SimpleNamespace(signal=Signal(text=text, data={"order_id": "07"}))
    assert read_request(ctx)["wants"] == wants
