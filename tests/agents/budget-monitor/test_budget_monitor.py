"""What needs files that change between runs. The rest is in the agent's evals."""

import pytest

from prao.agent.loading.catalog import BUILT_IN
from prao.testing import Harness

HALF_YEAR = {"period_start": "2026-01-01", "period_end": "2026-12-31", "as_of": "2026-06-30"}


@pytest.fixture(scope="module")
def monitor(redis_url):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SLACK_BOT_TOKEN", raising=False)
        with Harness(BUILT_IN / "budget-monitor", redis_url=redis_url, namespace="budgets") as harness:
            yield harness


@pytest.fixture
def review(monitor, namespace):
    def review(*tables, subject=namespace, **data):
        files = {f"{number}.csv": table.encode() for number, table in enumerate(tables)}
        run = monitor.wait(monitor.submit("budget-monitor", data=data, files=files, subject=subject).id)
        return run.output or run.failure.message

    return review


def test_each_crossing_is_told_once(review):
    spent = [400, 600, 700, 1100, 1200, 900, 1100, 300, 600]
    told = [
        bool(review(f"category,budget,actual\nTravel,1000,{one}", **HALF_YEAR)["alerts"]) for one in spent
    ]
    assert told == [False, True, False, True, False, False, True, False, True]


def test_another_budget_or_period_has_alerts_of_its_own(review):
    table, next_year = "category,budget,actual\nTravel,10,20", {"period_start": "2027-01-01"}
    next_year |= {"period_end": "2027-12-31", "as_of": "2027-02-01"}
    assert review(table, **HALF_YEAR)["alerts"]
    assert review(table, subject="another", **HALF_YEAR)["alerts"]
    assert review(table, **next_year)["alerts"]


def test_a_table_by_month_gives_its_own_period(review):
    output = review("category,month,budget,actual\nAds,Jan-24,100,150\nads ,Feb-24,100,100\nAds,Mar-24,100,")
    assert output["lines"] == [{"category": "Ads", "budget": 300, "actual": 250, "variance": -50}]
    assert output["overruns"][0].items() >= {"run_rate": 125, "projected": 375, "impact": 75}.items()
    assert "runs out on 2024-03-13" in output["alerts"][0]


def test_a_budget_and_a_ledger_are_read_together(review):
    ledger = (
        "date;account;amount\n30.12.2025;Ads;99\n15.01.2026;Ads;0,1\n31.03.2026;Ads;0,2\n01.03.2026;Tea;5"
    )
    output = review(
        "account,budget\nAds,1\nRent,8", ledger, period_start="2026-01-01", period_end="2026-12-31"
    )
    assert [tuple(line.values()) for line in output["lines"]] == [
        ("Ads", 1, 0.3, -0.7),
        ("Rent", 8, 0, -8),
        ("Tea", 0, 5, 5),
    ]
    assert [(one["category"], one["projected"]) for one in output["overruns"]] == [("Tea", 20), ("Ads", 1.2)]


@pytest.mark.parametrize(
    ("rows", "data", "over"),
    [
        ("Revenue,100,200\nAds,10,11", {}, ["Ads"]),
        ("Revenue,100,200\nAds,-10,-11\nRent,-10,-9", {}, ["Ads"]),
        ("Ads,100,105\nRent,100,106", {"tolerance_percent": 5}, ["Rent"]),
    ],
)
def test_what_counts_as_an_overrun(review, rows, data, over):
    assert [one["category"] for one in review(f"category,budget,actual\n{rows}", **data)["overruns"]] == over


def test_unclear_dates_and_empty_cells_are_noted_and_do_not_stop_the_job(review):
    output = review("category,date,budget,actual\nAds,01/02/2026,,5")
    assert output["lines"][0]["variance"] == 5
    assert all(words in " ".join(output["notes"]) for words in ("day_first", "no budget on line 2"))


@pytest.mark.parametrize(
    ("tables", "data", "fault"),
    [
        ([], {}, "--file"),
        (["category,budget,actual\nAds,$5,€6"], {}, "several currencies"),
        (["category,budget,actual\n,5,6"], {}, "nothing in its column category"),
        (["category,amount\nAds,5", "category,amount\nAds,6"], {}, "a column named budget"),
        (["category,budget,actual\nAds,5,6"], {"period_start": "2026-01-01"}, "period_end"),
        (["category,budget,actual\nAds,5,6"], {"as_of": "soon"}, "as_of"),
        (["category,budget,actual\nTravel,5,6"], {"explain": {"Travl": "Fair"}}, 'mean "Travel"'),
    ],
)
def test_bad_input_fails_with_what_to_do(review, tables, data, fault):
    assert fault in review(*tables, **data)
