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


def orders(content, **spelling):
    return OrdersFile(
        content if isinstance(content, bytes) else content.encode(), "orders", "USD", Spelling(**spelling)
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


SHOPIFY = "Name,Email,Financial Status,Fulfillment Status,Total,Created at,Cancelled at,Refunded Amount,Id\n"
PAYPAL = (
    "Date,Type,Status,Currency,Gross,From Email Address,To Email Address,Transaction ID,Reference Txn ID\n"
)
PLAIN = "order,status,total,date"


@pytest.mark.parametrize(
    ("content", "refundable"),
    [
        (f"{SHOPIFY}#7,{ANN},paid,fulfilled,35,2031-03-01,,0,61", "35.00 USD"),
        (f"{SHOPIFY}#1,{ANN},partially_refunded,fulfilled,35,2031-03-01,,10,7", "25.00 USD"),
        (f"{SHOPIFY}#7,{ANN},partially_refunded,fulfilled,35,2031-03-01,,,61", "0.00 USD"),
        (f"{SHOPIFY}#7,{ANN},pending,fulfilled,35,2031-03-01,,0,61", "0.00 USD"),
        (f"{SHOPIFY}#7,{ANN},paid,,35,2031-03-01,2031-03-01,0,61", "0.00 USD"),
        (
            "Order Number,Order Status,Order Date,Email (Billing),Order Refund Amount,Order Total Amount\n"
            f"7,Completed,2031-03-01 10:00,{ANN},5,35\n7,Completed,2031-03-01 10:00,{ANN},5,35",
            "30.00 USD",
        ),
        (
            "Order ID,Order Status,Order Date,Order Total (ex tax),Order Total (inc tax),Currency Code\n"
            "7,Completed,2031-03-01,30,35,AUD",
            "35.00 AUD",
        ),
        (
            "Sale Date,Order ID,Currency,Order Total,Status,Order Net,Adjusted Order Total\n"
            "03/01/31,7,EUR,35,Completed,33,20",
            "20.00 EUR",
        ),
        (
            f"{PAYPAL}2031-03-01,Website Payment,Completed,GBP,35.00,{ANN},shop@example.com,7,\n"
            "2031-03-01,General Currency Conversion,Completed,GBP,-35.00,,,8,7\n"
            f"2031-03-02,Payment Refund,Completed,GBP,-10.00,shop@example.com,{ANN},9,7",
            "25.00 GBP",
        ),
        (
            "Date,Total Collected,Transaction ID,Event Type,Transaction Status\n"
            "2031-03-01,$35.00,7,Payment,Complete\n2031-03-02,-$35.00,7,Refund,Complete",
            "0.00 USD",
        ),
        ("Order: Number,Order: Status,Order: Total,Order: Created\n7,paid,35,2030-01-01", "0.00 USD"),
        (f"{PLAIN},payment status\n7,delivered,35,2031-03-01,unpaid", "0.00 USD"),
        ("order,status,amount_cents,currency,date\n7,succeeded,3500,jpy,2031-03-01", "3,500 JPY"),
        (f'{PLAIN}\n7,paid,"35,50 zł",2031-03-01', "35.50 PLN"),
        (f"{PLAIN},refunded,Chargeback\n7,paid,35,2031-03-01,0,35", "0.00 USD"),
        (
            '{"data": [{"id": "7", "object": "charge", "amount": 3500, "amount_refunded": 500, '
            '"currency": "usd", "status": "succeeded", "created": 1930100000}]}',
            "30.00 USD",
        ),
        (f"{PLAIN}\n7,paid,$35 CAD,2031-03-01", "35.00 CAD"),
    ],
)
def test_what_is_refundable_in_each_shops_export(content, refundable):
    order, policy = orders(content).order("7"), RefundPolicy(within_days=30)
    assert not order.doubts and order.money(policy.refundable(order, date(2031, 3, 9))) == refundable


@pytest.mark.parametrize(
    ("content", "column", "header", "refundable"),
    [
        ("order,status,total,Booked\n7,paid,35,1 June 2020", "date", "Booked", 0),
        ("order,status,total,Checkout time\n7,paid,35,1591000000", "date", "Checkout time", 0),
        ('[{"id": 7, "status": "paid", "total": 35, "at": {"made": "2020-01-01"}}]', "date", "at.made", 0),
        (f"{PLAIN},Returns\n7,paid,35,2031-03-01,10", "refunded", "Returns", 25),
        (f"{PLAIN},Valuta\n7,paid,35,2031-03-01,KWD", "currency", "Valuta", 35),
    ],
)
def test_nothing_is_refundable_until_a_person_has_said_what_a_column_is(content, column, header, refundable):
    policy, today = RefundPolicy(within_days=30), date(2031, 3, 9)
    assert header in policy.question(orders(content).order("7"), today)
    answers = [{}, {column: header}, {column: None}]
    amounts = [policy.refundable(orders(content, columns=one).order("7"), today) for one in answers]
    assert amounts == [0, refundable, 35]


def test_whole_amounts_from_an_api_may_be_cents():
    content = "id,status,amount,created\n7,succeeded,3500,1930100000"
    assert "in cents?" in RefundPolicy().question(orders(content).order("7"), date(2031, 3, 9))
    assert not orders(content, columns={"total": "amount"}).order("7").doubts


def test_a_tax_is_never_taken_for_the_total():
    with pytest.raises(ToolError, match="no total column"):
        orders("order,status,Tax Total\n7,paid,3")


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
