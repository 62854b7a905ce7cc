"""From series to symptoms, and from symptoms to causes."""

import random

import pytest
from tests.support.built_in.observability.causes import Deploy, rank_causes, troubles_of
from tests.support.built_in.observability.series import Series
from tests.support.built_in.observability.symptoms import echo, symptom_of

CHAIN = {"web": ["api"], "api": ["db"]}
LENGTH = 300


def series(service, *faults, length=LENGTH, level=400):
    """A point a minute, around 100, and around `level` in each range of `faults`."""
    noise = random.Random(service)
    values = [noise.gauss(level if any(at in fault for fault in faults) else 100, 3) for at in range(length)]
    return Series("latency", service, [at * 60.0 for at in range(length)], values)


def symptom(one):
    return symptom_of(one, one.times[-60])


def causes(starts, graph, deploys=()):
    symptoms = [symptom(series(service, range(start, LENGTH))) for service, start in starts.items()]
    troubles = troubles_of(symptoms, [], [Deploy(service, "v2", at * 60.0) for service, at in deploys])
    return [
        (one.root.service, {other.service for other in one.affected}) for one in rank_causes(troubles, graph)
    ]


@pytest.mark.parametrize("faults", [[], [range(280, 284)], [range(299, 300)], [range(100, 300)]])
def test_a_blip_and_an_old_change_are_no_symptoms(faults):
    assert symptom(series("db", *faults)) is None


def test_a_symptom_starts_with_the_fault_and_not_with_an_earlier_blip():
    assert symptom(series("db", range(250, 251), range(280, 300))).start == 280


def test_a_fault_that_comes_back_is_a_symptom_but_a_nightly_job_is_not():
    assert symptom(series("db", range(2_000, 2_030), range(2_980, 3_000), length=3_000)).start == 2_980
    nightly = [range(start, start + 30) for start in (100, 1_540, 2_980)]
    assert symptom(series("db", *nightly, length=3_000)) is None


def test_the_lag_is_found_even_where_one_falls_as_the_other_rises():
    first, second = symptom(series("db", range(270, 300))), symptom(series("api", range(274, 300), level=10))
    assert (echo(first, second).lag, echo(second, first).lag) == (240, -240)
    assert echo(first, second).correlation > 0.95


@pytest.mark.parametrize(
    ("starts", "graph", "deploys", "expected"),
    [
        pytest.param({"web": 279, "api": 280, "db": 280}, CHAIN, [], [("db", {"web", "api"})], id="deepest"),
        pytest.param({"web": 280, "db": 280}, CHAIN, [], [("db", {"web"})], id="through a silent service"),
        pytest.param({"web": 270, "api": 275, "db": 280}, CHAIN, [], [("web", {"api", "db"})], id="a surge"),
        pytest.param(
            {"web": 280, "api": 280, "db": 280},
            CHAIN,
            [("api", 277)],
            [("api", {"web", "db"})],
            id="a deploy",
        ),
        pytest.param(
            {"api": 280, "db": 270}, CHAIN, [("api", 277)], [("db", {"api"})], id="an innocent deploy"
        ),
        pytest.param({"api": 280, "db": 280}, CHAIN, [("api", 100)], [("db", {"api"})], id="an old deploy"),
        pytest.param({"api": 250, "db": 290}, CHAIN, [], [("api", set()), ("db", set())], id="far apart"),
        pytest.param(
            {"web": 281, "db": 280, "mail": 279},
            {"web": ["db"], "jobs": ["mail"]},
            [],
            [("db", {"web"}), ("mail", set())],
            id="unrelated",
        ),
        pytest.param({"a": 281, "b": 280}, {"a": ["b"], "b": ["a"]}, [], [("b", {"a"})], id="a circle"),
        pytest.param({"web": 284, "api": 282, "db": 280}, {}, [], [("db", {"web", "api"})], id="no graph"),
    ],
)
def test_blame_comes_to_rest_at_the_cause(starts, graph, deploys, expected):
    assert causes(starts, graph, deploys) == expected
