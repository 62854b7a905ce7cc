from itertools import islice

import pytest
from tests.support.built_in.research.engines import search_web

from prao import RetryLater, ToolError
from tests.support.openapi_double import HANG_UP, Reply
from tests.support.search_doubles import BraveDouble, SearxngDouble

URLS = [f"https://site.example/{number}" for number in range(5)]


def limited(remaining):
    windows = {"Limit": "1, 2000", "Remaining": remaining, "Reset": "1, 72000"}
    return Reply(429, {}, {f"X-RateLimit-{name}": value for name, value in windows.items()})


@pytest.fixture(params=[SearxngDouble, BraveDouble])
def engine(request):
    with request.param(URLS) as double:
        yield double


def test_further_pages_are_asked_for_only_when_needed(engine):
    assert list(islice(search_web("vans", engine.settings), 2)) == URLS[:2]
    assert len(engine.requests) == 1
    assert list(search_web("a long & winding query " * 40, engine.settings)) == URLS


def test_only_web_addresses_are_results(engine):
    engine.urls = ["library/pay.md"]
    assert list(search_web("vans", engine.settings)) == []


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (HANG_UP, RetryLater),
        (Reply(503), RetryLater),
        (Reply(429), RetryLater),
        (Reply(200, b"<p>"), ToolError),
    ],
)
def test_a_failure_is_never_an_empty_list(engine, reply, error):
    engine.fail(engine.SEARCH, reply)
    with pytest.raises(error):
        list(search_web("vans", engine.settings))


@pytest.mark.parametrize(
    ("kind", "reply", "error", "advice"),
    [
        (SearxngDouble, Reply(403), ToolError, r"search\.formats"),
        (
            SearxngDouble,
            Reply(200, {"results": [], "unresponsive_engines": [["a", "CAPTCHA"]]}),
            RetryLater,
            "CAPTCHA",
        ),
        (BraveDouble, limited("0, 900"), RetryLater, "rate limit"),
        (BraveDouble, limited("1, 0"), ToolError, "20 hours"),
    ],
)
def test_each_engines_own_refusals_are_explained(kind, reply, error, advice):
    with kind(URLS) as engine, pytest.raises(error, match=advice):
        engine.fail(engine.SEARCH, reply)
        list(search_web("vans", engine.settings))


def test_a_wrong_key_is_named():
    with BraveDouble() as brave, pytest.raises(ToolError, match="refused brave_key"):
        list(search_web("vans", brave.settings | {"brave_key": "wrong"}))


def test_a_query_cannot_steer_searxng():
    with SearxngDouble() as searxng:
        list(search_web("!!g vans :de C++ std::map", searxng.settings))
    assert searxng.requests[0].query["q"] == "g vans de C++ std::map"
