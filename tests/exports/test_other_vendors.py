"""Exports of further tools, written from a model's recollection of them."""

# ruff: noqa: E501

from datetime import UTC, date, datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest
from tests.support.built_in.budget_monitor.figures import read_figures
from tests.support.built_in.budget_monitor.terms import Terms
from tests.support.built_in.meeting_digest.formats import read_meeting
from tests.support.built_in.observability.files import read_series
from tests.support.built_in.support.files import OrdersFile
from tests.support.built_in.support.policy import RefundPolicy

from prao.connectors.crm.files import pipeline_in
from prao.run.signals import Signal
from prao.tables import BadFile, Spelling

ORDERS = {
    "Wix": """Order number,Date created,Time,Total order quantity,Contact email,Item,Price,Qty,Payment status,\
Total tax,Total,Currency,Refunded amount,Net amount,Fulfillment status
7,"Dec 18, 2026",10:02:11 AM,2,ann@example.com,Mug,12.00,1,Partially refunded,0,35.00,EUR,5.00,30.00,Fulfilled
7,"Dec 18, 2026",10:02:11 AM,2,ann@example.com,Pot,23.00,1,Partially refunded,0,35.00,EUR,5.00,30.00,Fulfilled""",
    "Mollie": """Date,Payment method,Currency,Amount,Status,ID,Description,Consumer name,Settlement currency,\
Settlement amount,Amount refunded
2026-12-18 10:02:11,ideal,EUR,35.00,paidout,7,Order 12,A. Lee,EUR,35.00,5.00""",
    "Razorpay": """id,amount,currency,status,order_id,invoice_id,method,amount_refunded,refund_status,captured,email,\
created_at
pay_1,35.00,EUR,captured,7,,card,5.00,partial,1,ann@example.com,18/12/2026 10:02:11""",
    "eBay": """,,,,,,,
Sales Record Number,Order Number,Buyer Email,Item Title,Sold For,Total Price,Sale Date,Paid On Date
101,7,ann@example.com,Mug,EUR 25.00,EUR 30.00,Dec-18-26,Dec-18-26
,,,,,,,
1,record(s) downloaded,,,,,,
Seller ID : example""",
    "PrestaShop": """ID;Reference;"New client";Delivery;Customer;Total;Payment;Status;Date
7;XKBKNABJK;1;France;"A. Lee";"30,00 €";"Bank wire";"Payment accepted";"2026-12-18 10:02:11"
""",
}


@pytest.mark.parametrize("vendor", ORDERS)
def test_thirty_euros_are_refundable(vendor):
    order = OrdersFile(ORDERS[vendor].encode(), "orders.csv", "USD", Spelling()).order("7")
    policy = RefundPolicy(within_days=30, statuses=["paid", "shipped"])
    assert order.money(policy.refundable(order, date(2026, 12, 25))) == "30.00 EUR"
    assert policy.refundable(order, date(2027, 2, 1)) == 0


def test_amazons_item_prices_are_not_taken_for_an_orders_total():
    rows = b"amazon-order-id\torder-status\titem-price\tshipping-price\n7\tShipped\t12.00\t2.00"
    with pytest.raises(BadFile, match="no total column"):
        OrdersFile(rows, "orders.txt", "USD", Spelling())


BUDGETS = {
    "NetSuite": [
        """Example Inc.
Budget vs. Actual
From Jan 2026 to Dec 2026

Financial Row,Amount,Budget Amount,Amount Over Budget,% of Budget
Ordinary Income/Expense,,,,
Income,,,,
4000 - Sales,"$9,000.00","$8,000.00","$1,000.00",112.50%
Total - Income,"$9,000.00","$8,000.00","$1,000.00",112.50%
Cost Of Sales,,,,
5000 - Flour,$500.00,$400.00,$100.00,125.00%
Total - Cost Of Sales,$500.00,$400.00,$100.00,125.00%
Gross Profit,"$8,500.00","$7,600.00",$900.00,111.84%
Expense,,,,
6000 - Premises,,,,
6010 - Rent,$100.00,$100.00,$0.00,100.00%
Total - 6000 - Premises,$100.00,$100.00,$0.00,100.00%
Total - Expense,$100.00,$100.00,$0.00,100.00%
Net Ordinary Income,"$8,400.00","$7,500.00",$900.00,112.00%
Net Income,"$8,400.00","$7,500.00",$900.00,112.00%"""
    ],
    "Zoho Books": [
        "Account,Budget\nFlour,400\nRent,100",
        """Profit and Loss
Account,Account Code,Total
Operating Income,,
Sales,4000,9000.00
Total for Operating Income,,9000.00
Cost of Goods Sold,,
Flour,5000,500.00
Total for Cost of Goods Sold,,500.00
Gross Profit,,8500.00
Operating Expense,,
Rent,6000,100.00
Total for Operating Expense,,100.00
Operating Profit,,8400.00
Non Operating Income,,
Total for Non Operating Income,,0.00
Net Profit/Loss,,8400.00""",
    ],
    "Wave": [
        "Account,Budget\nFlour,400\nRent,100",
        """Profit and Loss
Date Range: 2026-01-01 to 2026-12-25
ACCOUNT NUMBER,ACCOUNTS,"Jan 01, 2026 to Dec 25, 2026"
,Income,
4000,Sales,"$9,000.00"
,Total Income,"$9,000.00"
,Operating Expenses,
5000,Flour,$500.00
6000,Rent,$100.00
,Total Operating Expenses,$600.00
,Net Profit,"$8,400.00"
,Net Profit as a percentage of Total Income,93.33%""",
    ],
    "YNAB": [
        """Month,Category Group/Category,Category Group,Category,Budgeted,Activity,Available
Nov 2026,Shop: Flour,Shop,Flour,$200.00,-$250.00,-$50.00
Dec 2026,Shop: Flour,Shop,Flour,$200.00,-$250.00,-$100.00
Dec 2026,Shop: Rent,Shop,Rent,$100.00,-$100.00,$0.00"""
    ],
    "Sage 50": [
        """,Period,,,Year to Date,,
,Actual,Budget,Variance,Actual,Budget,Variance
Sales,,,,,,
Product Sales,900.00,800.00,100.00,9000.00,8000.00,1000.00
,900.00,800.00,100.00,9000.00,8000.00,1000.00
Purchases,,,,,,
Flour,50.00,40.00,(10.00),500.00,400.00,(100.00)
,50.00,40.00,(10.00),500.00,400.00,(100.00)
Gross Profit/(Loss):,850.00,760.00,90.00,8500.00,7600.00,900.00
Overheads,,,,,,
Rent,10.00,10.00,0.00,100.00,100.00,0.00
,10.00,10.00,0.00,100.00,100.00,0.00
Net Profit/(Loss):,840.00,750.00,90.00,8400.00,7500.00,900.00"""
    ],
    "DATEV": [
        """Zeile;Bezeichnung;Plan;Ist;Abweichung
1020;Umsatzerlöse;8.000,00;9.000,00;1.000,00
1051;Gesamtleistung;8.000,00;9.000,00;1.000,00
1060;Wareneinkauf;400,00;500,00;100,00
1080;Rohertrag;7.600,00;8.500,00;900,00
1120;Raumkosten;100,00;100,00;0,00
1280;Gesamtkosten;100,00;100,00;0,00
1300;Betriebsergebnis;7.500,00;8.400,00;900,00"""
    ],
}


@pytest.mark.parametrize("vendor", BUDGETS)
def test_six_hundred_are_spent_of_five_hundred(vendor):
    files = {f"{number}.csv": text.encode() for number, text in enumerate(BUDGETS[vendor])}
    costs = [line for line in read_figures(files, Terms()).lines.values() if not line.is_income]
    assert [(line.budget, line.actual) for line in costs] == [(400, 500), (100, 100)]


DEALS = {
    "Freshsales": "Id,Name,Deal value,Deal stage,Expected close date,Sales owner,Last activity date,Currency\n"
    "1,Oak pilot,12000,Demo,2026-06-20,Sam,2026-05-01 10:00:00 UTC,EUR",
    "Close": "id,lead_name,status_label,status_type,value,value_period,value_currency,confidence,date_won,user_name\n"
    "oppo_1,Oak pilot,Demo,active,12000,one_time,EUR,50,2026-06-20,Sam",
    "Odoo": "Opportunity,Contact Name,Salesperson,Expected Revenue,Expected Closing,Stage,Probability\n"
    "Oak pilot,Ida,Sam,12000.0,2026-06-20,Demo,50.0",
    "monday": "Deals\n\nActive Deals\nName,Stage,Owner,Deal Value,Expected Close Date,Close Probability\n"
    "Oak pilot,Demo,Sam,12000,2026-06-20,50\n,,,12000,,\n\nClosed Won\n"
    "Name,Stage,Owner,Deal Value,Expected Close Date,Close Probability\nElm,Won,Sam,500,2026-01-20,100",
}


@pytest.mark.parametrize("vendor", DEALS)
def test_one_deal_is_open(vendor):
    job = SimpleNamespace(settings={}, signal=Signal(), read_file=lambda _: DEALS[vendor].encode())
    (deal,) = (deal for deal in pipeline_in(job, "deals.csv").deals if deal.status == "open")
    assert (deal.name, deal.stage, deal.owner) == ("Oak pilot", "Demo", "Sam")
    assert (deal.amount, deal.close_date) == (Decimal(12000), date(2026, 6, 20))


METRICS = {
    "Kibana": '"@timestamp per minute","Average of cpu"\n"Dec 20, 2026 @ 10:00:00.000",1.5\n'
    '"Dec 20, 2026 @ 10:01:00.000","1,200.5"',
    "Splunk": '"_time",count,"_span"\n"2026-12-20T10:00:00.000+0000",1.5,60\n"2026-12-20T10:01:00.000+0000",1200.5,60',
    "Azure Monitor": "Chart title,Avg CPU\nStart time,12/20/2026 10:00 AM\nEnd time,12/20/2026 11:00 AM\n\n"
    ",Percentage CPU (Avg)\n12/20/2026 10:00 AM,1.5\n12/20/2026 10:01 AM,1200.5",
    "Google Cloud Monitoring": "TimeSeries ID,compute/cpu\nproject_id,shop\nzone,europe-west1-b\n"
    "Sun Dec 20 2026 11:00:00 GMT+0100 (Central European Standard Time),1.5\n"
    "Sun Dec 20 2026 11:01:00 GMT+0100 (Central European Standard Time),1200.5",
    "Graphite": "web.cpu,2026-12-20 10:00:00,1.5\nweb.cpu,2026-12-20 10:01:00,1200.5",
}


@pytest.mark.parametrize("vendor", METRICS)
def test_one_series_has_two_points(vendor):
    (series,) = read_series(METRICS[vendor].encode(), "m.csv", Spelling()).series
    start = datetime(2026, 12, 20, 10, tzinfo=UTC).timestamp()
    assert (series.times, series.values) == ([start, start + 60], [1.5, 1200.5])


MEETINGS = {
    "Rev": "Ann Lee (00:03):\nWho sends it?\n\nBob Ray (01:05):\nI will.",
    "Krisp": "Ann Lee | 00:03\nWho sends it?\nBob Ray | 01:05\nI will.",
    "tl;dv": "00:03 Ann Lee: Who sends it?\n01:05 Bob Ray: I will.",
    "Read AI": "Weekly\nTue, Mar 3, 2026\n\n0:03 - Ann Lee\nWho sends it?\n\n1:05 - Bob Ray\nI will.",
    "YouTube SBV": "0:00:03.000,0:00:05.000\nAnn Lee: Who sends it?\n\n0:01:05.000,0:01:06.000\nBob Ray: I will.",
}


@pytest.mark.parametrize("vendor", MEETINGS)
def test_two_people_speak(vendor):
    cues = [(cue.at, cue.speaker, cue.text) for cue in read_meeting(MEETINGS[vendor].encode(), "m.txt").cues]
    assert cues == [("0:00:03", "Ann Lee", "Who sends it?"), ("0:01:05", "Bob Ray", "I will.")]
