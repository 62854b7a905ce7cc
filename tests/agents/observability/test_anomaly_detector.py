"""The detector, the files that it reads, and its score on NAB."""

import json
import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.built_in.observability.detector import WARM_UP, detect, scores
from tests.support.built_in.observability.files import read_series

from ops import bench_nab
from prao.tables import BadFile, Spelling
from tests.support.needs import shared_data

DAY = 96


def times(values):
    return [index * 900.0 for index in range(len(values))]


def found(values):
    return [anomaly.index for anomaly in detect(times(values), values)]


def daily(days, seed=1):
    noise = random.Random(seed)
    return [50 + 20 * math.sin(2 * math.pi * at / DAY) + noise.uniform(-1, 1) for at in range(days * DAY)]


@settings(max_examples=25)
@given(st.integers(0, 1_000), st.integers(WARM_UP + 1, 8 * DAY), st.floats(-1e6, 1e6))
def test_no_later_point_changes_what_is_said_of_an_earlier_one(seed, cut, later):
    past = daily(8, seed)[:cut]
    past[-1] += 100
    whole = [*past, *[later] * 70]
    assert scores(times(whole), whole)[:cut] == scores(times(past), past)
    assert [one for one in detect(times(whole), whole) if one.index < cut] == detect(times(past), past) != []


@pytest.mark.parametrize(
    ("length", "change", "within"),
    [
        pytest.param(1, lambda value, at: value + 60, 0, id="spike"),
        pytest.param(1, lambda value, at: 0, 0, id="dropout"),
        pytest.param(200, lambda value, at: value + 12, 40, id="shift"),
        pytest.param(200, lambda value, at: value + 6 * (-1) ** at, 16, id="jitter"),
        pytest.param(40, lambda value, at: 50, 16, id="a daily peak that does not come"),
    ],
)
def test_each_kind_of_fault_is_found_soon(length, change, within):
    values, start = daily(14), 10 * DAY
    values[start : start + length] = [change(values[at], at) for at in range(start, start + length)]
    assert start <= found(values)[0] <= start + within


def test_a_second_spike_is_found_too_but_one_that_keeps_coming_is_learned():
    values = daily(14)
    for at in range(500, 1_300, 50):
        values[at] = 200
    assert found(values)[:2] == [500, 550]
    assert max(found(values)) < 1_000


@pytest.mark.parametrize("values", [daily(14), [0.0] * 500, [0.1] * 500, [at * 0.1 for at in range(500)], []])
def test_a_regular_series_has_no_anomaly(values):
    assert found(values) == []


def test_noise_seldom_raises_an_alarm():
    noise = random.Random(0)
    assert sum(len(found([noise.gauss(50, 2) for _ in range(300)])) for _ in range(20)) <= 2


def test_units_make_no_difference():
    values = daily(8)
    values[600] = 150
    assert (
        found(values)
        == found([value * 1e-9 for value in values])
        == found([-1e9 * v for v in values])
        == [600]
    )


def test_the_first_change_in_a_flat_series_is_found():
    assert found([0.0] * 50 + [1.0] * 50) == [50]


def read(text):
    return read_series(text.encode(), "m.csv", Spelling()).series


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,value\n2026-03-13 10:00,1.5\n2026-03-13 10:05,2.25\n",
        "Time;CPU %\n13.03.2026 10:05;2,25\n13.03.2026 10:02;\n13.03.2026 10:00;1,5\n",
        "date,time,value\n2026-03-13,10:00,1.5\n2026-03-13,10:05,2.25\n",
        "ts,host,value\n1773396000,a,1.5\n1773396300,a,2.25\n",
        "ts,host,load\n1773396000,a,1.5\n1773396300,a,2.25\n",
        "Time,Latency\n2026-03-13 10:00,1.5 s\n2026-03-13 10:02,undefined\n2026-03-13 10:05,2250 ms\n",
        "Time;Load\n2026-03-13 10:00;1,5K req/s\n2026-03-13 10:05;2250 req/s\n",
        "Time,Heat\n2026-03-13 10:00,1.5 °C\n2026-03-13 10:05,2.25 °C\n",
        "#group,false,false,true,false,false,true\n,result,table,_start,_time,_value,_field\n"
        ",,0,2026-03-13T00:00:00Z,2026-03-13T10:00:00Z,1.5,cpu\n"
        ",,0,2026-03-13T00:00:00Z,2026-03-13T10:05:00Z,2.25,cpu\n",
        "2026-03-13 10:00,1.5\n2026-03-13 10:05,2.25\n",
    ],
)
def test_spellings_and_orders_give_the_same_series(text):
    (series,) = read(text)
    assert (series.times, series.values) == ([1773396000, 1773396300], [1.5, 2.25])


def test_cloudwatch_metrics_with_one_label_are_told_apart_by_their_full_labels():
    series = read("Id,m1,m2\nFull label,a CPU,b CPU\nLabel,CPU,CPU\n2026/03/13 10:00:00,1,90\n")
    assert {one.name: one.values for one in series} == {"a CPU": [1], "b CPU": [90]}


def test_interleaved_hosts_are_series_of_their_own():
    series = read("ts,host,value\n1773396000,a,1\n1773396000,b,90\n1773396300,a,2\n1773396300,b,91\n")
    assert {one.name: one.values for one in series} == {"value a": [1, 2], "value b": [90, 91]}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("timestamp,value\n", "no rows"),
        ("timestamp,value\n2026-03-13,\n2026-03-14,NaN\n", "has no values"),
        ("timestamp,value\n2026-03-13,1\n2026-03-14,high\n2026-03-15,1\n", 'line 3: value "high"'),
        ("timestamp,load\n2026-03-13,1\n2026-03-14,high\n2026-03-15,1\n", 'line 3: load "high"'),
        ("timestamp,value\n2026-03-13,1\n,2\n2026-03-15,1\n", "line 3: this value has no timestamp"),
        ("time,value\n2026-03-13,1 ms\n2026-03-14,2 MiB\n", 'line 3: .* "ms" and "MiB"'),
        ("name,value\nann,1\n", "no timestamp column"),
    ],
)
def test_a_bad_table_is_explained(text, said):
    with pytest.raises(BadFile, match=said):
        read(text)


@pytest.fixture(scope="module")
def nab():
    return bench_nab.load(shared_data("nab"))


def test_the_scorer_agrees_with_what_nab_published(nab):
    """NAB gives scores and counts, and no alerts. Some counts leave few possible scores."""
    published = json.loads((shared_data("nab") / "published_scores.json").read_text())
    single_hits = 0
    for one in nab:
        rows, possible = (
            len(one.series.values),
            [one.score([row]) for window in one.windows for row in window],
        )
        # The figures for `random` are from other windows than today's.
        for result in (results[one.name] for name, results in published.items() if name != "random"):
            assert result["tp"] + result["fn"] == sum(map(len, one.windows))
            assert result["tn"] + result["fp"] == rows - bench_nab.probation(rows) - sum(
                map(len, one.windows)
            )
            if not one.windows or not result["tp"] + result["fp"]:
                assert one.score(range(rows - result["fp"], rows)) == pytest.approx(result["score"])
            elif (result["tp"], result["fp"]) == (1, 0):
                assert min(abs(score - result["score"]) for score in possible) < 1e-9
                single_hits += 1
    assert single_hits


def test_a_false_alarm_costs_less_just_after_a_window():
    near, far = (bench_nab.raw_score([200, row], [range(200, 301)], 1_000) for row in (310, 900))
    assert (near, far) == pytest.approx((1 - 0.11 * math.tanh(0.25), 0.89))


def test_the_agents_own_output_scores_at_least_62_on_nab(nab, redis_url, namespace):
    alerts = bench_nab.alerts_of_runs(nab, redis_url=redis_url, namespace=namespace)
    assert bench_nab.normalised(sum(map(bench_nab.Labelled.score, nab, alerts)), nab) >= 62
