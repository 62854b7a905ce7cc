"""Budgets and actuals in the shapes that accounting tools, cloud bills and spreadsheets give them."""

from pathlib import Path

import pytest

from prao.testing import Harness

HERE = Path(__file__).parent


def test_a_quickbooks_report_counts_only_its_expenses(run):
    output = run("budget-monitor", "quickbooks-budget-vs-actuals.csv")
    assert output["summary"].startswith("Spent $5,500 of $5,000")
    assert [alert.partition(" is ")[0] for alert in output["alerts"]] == ["6200 Flour"]
    assert output["columns"][0]["ignored"] == ["over Budget", "% of Budget"]


def test_aws_cost_explorer_is_compared_with_a_budget_although_a_third_file_is_unreadable(run):
    output = run("budget-monitor", "aws-budget.csv", "aws-cost-explorer.csv", "scan.pdf")
    assert output["alerts"] == ["EC2-Instances is $100.50 over its budget of $2,000."]
    assert len(output["lines"]) == 2 and "leaves out scan.pdf" in output["summary"]


def test_dates_in_the_settings_are_read_as_day_first_says(tmp_path, redis_url, namespace):
    (folder := tmp_path / "budget-monitor").mkdir()
    (folder / "agent.yaml").write_bytes((HERE / "agent-dates.yaml").read_bytes())
    with Harness(folder, redis_url=redis_url, namespace=namespace) as harness:
        files = {"b.csv": b"category,budget,actual\nAds,100,20"}
        run = harness.wait(harness.submit("budget-monitor", data={"as_of": "01/07/2026"}, files=files).id)
    assert "by 2026-07-01, 50% of the way to 2026-12-31" in run.output["summary"]


SHAPES = {
    "months above measures": [
        ",Jan 2026,,,Feb 2026,,,Total,,\n,Actual,Budget,% of Budget,Actual,Budget,%,Actual,Budget,%\n"
        "Income\nSales,50,40,1%,50,40,1%,100,80,1%\nTotal for Income,50,40,1%,50,40,1%,100,80,1%\n"
        "Expenses\nAds,10,10,1%,20,10,2%,30,20,1%\nTotal for Expenses,10,10,1%,20,10,2%,30,20,1%"
    ],
    "a balanced budget": ["Item,Budget,Actual\nRevenue,20,30\nAds,10,20\nRent,10,10"],
    "measures above months": ["Category,Budget,,Actual,\n,Jan-26,Feb-26,Jan-26,Feb-26\nAds,10,10,10,20"],
    "month and measure": ["Line,Jan Budget,Jan Actual,Feb Budget,Feb Actual,Q1 Budget\nAds,10,10,10,20,20"],
    "a year's budget beside months": ["Category,Budget,Jan,Feb,Total\nAds,20,10,20,30"],
    "a row for each measure": ["Category,Scenario,2026-01,2026-02\nAds,Budget,10,10\nAds,Actual,10,20"],
    "a file for each measure": [
        ("budget.csv", "Account,Jan-2026,Feb-2026\nAds (400),10,10\nSales (200),40,40"),
        (
            "export.csv",
            "Profit and Loss\nAccount,Jan 2026,Feb 2026\nTrading Income\nSales,50,50\n"
            "Total Trading Income,50,50\nOperating Expenses\nAds,10,20\nNet Profit,40,30",
        ),
    ],
    "the period heads the actuals": [
        ",,,Jan - Feb 26,Budget,$ Over Budget\nOrdinary Income/Expense\n,Income\n,,Fees,100,80,20\n"
        ",Total Income,,100,80,20\n,Expense\n,,Ads,30,20,10\n,Total Expense,,30,20,10\nNet Income,,,70,60,10"
    ],
    "each month heads its actuals": [
        ",Jan 26,Budget,Feb 26,Budget,Jan - Feb 26,Budget\nAds,10,10,20,10,30,20"
    ],
    "a monthly budget": ["Category,Monthly budget,Jan,Feb\nAds,10,10,20"],
    "a department called Sales": [
        "Item,Budget,Actual\nSales\nAds,10,20\nTotal Sales,10,20\nOffice\nRent,10,10"
    ],
    "an income with no figures": ["Item,Budget,Actual\nRevenue,,\nAds,20,30"],
    "kinds of income": ["Item,Budget,Actual\nIncome\nGrants\nState,8,9\nGifts\nAnn,5,6\nExpenses\nAds,20,30"],
    "no headings": ["Item,Budget,Actual\nFees,80,100\nTotal income,80,100\nAds,20,30\nProfit / (Loss),60,70"],
    "no totals": ["Item,Budget,Actual\nRevenue,,\nFees,80,100\nMarketing,,\nAds,20,30"],
    "sums above their rows": [
        "Item,Budget,Actual\nIncome,80,100\nFees,50,60\nGifts,30,40\nExpenses\nAds,20,30"
    ],
    "a column of types": ["Item,Group,Budget,Actual\nFees,Revenue,80,100\nAds,Expense,20,30"],
    "one name on both sides": ["Item,Budget,Actual\nIncome\nAds,80,100\nExpenses\nAds,20,30"],
    "a ledger": [
        "Account,Budget\nAds,20",
        "Date,Account,Account Type,Debit,Credit\n2026-01-05,Ads,Expense,35,\n2026-01-05,Checking,Bank,,35\n"
        "2026-01-09,Ads,Expense,,5\n2026-01-09,Fees,Revenue,,100",
    ],
    "a column for each category": [
        "Service,Budget\nAds one,20",
        "Ads-One ($),Memo,Service\n30,,Service total\n10,late,01/10/2026\n20,,01/11/2026",
    ],
    "a cloud bill": [
        "Service,Budget\nAds,20",
        "Service description,Cost ($),Discounts ($),Unrounded subtotal ($),Subtotal ($)\nAds,35,-5,30.001,30",
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_spending(run, shape):
    output = run("budget-monitor", *SHAPES[shape])
    assert output["summary"].replace("$", "").startswith("Spent 30 of 20")
    assert [one["category"][:3] for one in output["overruns"]] == ["Ads"]


@pytest.mark.parametrize(
    ("files", "asked", "answer"),
    [
        (["Item,Budget,Paid,Owed\nAds,20,30,1"], "one of Paid, Owed", {"columns": {"actual": "Paid"}}),
        (
            ["Item,Old budget,New budget,Actual\nAds,5,20,30"],
            '"Old budget" or "New budget"',
            {"columns": {"budget": "New budget"}},
        ),
        (["Item,Jan,Feb\nAds,10,10", "Item,Jan,Feb\nAds,10,20"], "holds", {"holds": {"0.csv": "budget"}}),
        (
            ["Item,Budget,Actual,Billed in\nAds,10,10,USD\nAds,10,20,EUR"],
            "several currencies",
            {"columns": {"currency": None}},
        ),
    ],
)
def test_what_is_ambiguous_is_asked_and_can_be_answered(run, files, asked, answer):
    assert asked in run("budget-monitor", *files)
    assert run("budget-monitor", *files, **answer)["summary"].startswith("Spent 30 of 20")


def test_a_row_that_may_be_a_subtotal_is_pointed_out_and_can_be_left_out(run):
    table = "Item,Budget,Actual\nAds,10,20\nRent,10,10\nYhteensä,20,30"
    assert any("Yhteensä" in note and "leave_out" in note for note in run("budget-monitor", table)["notes"])
    assert run("budget-monitor", table, leave_out=["yhteensä"])["summary"].startswith("Spent 30 of 20")


def test_an_account_that_has_only_a_number_is_income_if_its_description_says_so(run):
    table = "Account,Description,Budget,Actual\n4000,Sales revenue,80,100\n6100,Ads,20,30"
    assert run("budget-monitor", table)["summary"].startswith("Spent 30 of 20")
