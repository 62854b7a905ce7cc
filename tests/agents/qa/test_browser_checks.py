"""Steps on real pages, in one real Chromium."""

import math
import re
from functools import partialmethod
from unittest.mock import Mock

import pytest
from playwright.sync_api import Locator
from pydantic import TypeAdapter
from tests.support.built_in.qa.bench import Bench
from tests.support.built_in.qa.exploring import explore
from tests.support.built_in.qa.options import Options
from tests.support.built_in.qa.repertoire import Check
from tests.support.built_in.qa.screenshots import Baselines
from tests.support.built_in.qa.sites import Site
from tests.support.built_in.qa.steps import Step

from tests.support.needs import program
from tests.support.web_site import Answer, WebSite

TOKEN = "t0ps3cret-value"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    options = Options(chromium=program("chromium"), attempts=1, step_timeout=60, secrets={"token": TOKEN})
    baselines = Baselines(tmp_path_factory.mktemp("baselines"), options.viewport)
    with WebSite() as site, Bench(Site(site.url("")), options, {}, baselines, math.inf) as bench:
        yield site, bench


@pytest.fixture
def site(shared):
    shared[0].pages.clear()
    shared[0].requests.clear()
    return shared[0]


@pytest.fixture
def bench(shared):
    return shared[1]


def run(bench, *steps, procedure_id=None):
    return bench.run(Check("trial", TypeAdapter(list[Step]).validate_python(steps), (), procedure_id))


def redirect(to):
    return Answer(status=302, headers={"Location": to})


def test_a_form_is_used_as_a_person_would_and_cookies_pass_both_ways(site, bench):
    site.pages["/token"] = Answer(headers={"Set-Cookie": "first=1"})
    site.pages["/"] = """<h1>Order</h1><form action=/done><input placeholder=Count name=n>
        <label>Colour <select name=c><option>red<option>blue</select></label><button>Order</button></form>"""
    site.pages["/done?n=2&c=blue"] = Answer("Thanks <p hidden>Error", headers={"Set-Cookie": "second=2"})
    form = [{"fill": "Count", "text": 2}, {"choose": "Colour", "option": "blue"}, {"click": "Order"}]
    after = [{"at": "/done"}, {"see": "thanks"}, {"never_see": "Error"}, {"request": "GET /token"}]

    outcome = run(bench, {"request": "GET /token"}, {"open": "/"}, *form, *after, {"never_see": "Thanks"})

    assert outcome.problem == '/done shows "Thanks".'
    cookies = [(path, headers["Cookie"]) for path, headers, _ in site.requests if "favicon" not in path]
    assert cookies[1] == ("/", "first=1")
    assert set(cookies[-1][1].split("; ")) == {"first=1", "second=2"}


def test_exploring_finds_faults_that_no_step_looks_for(site, bench):
    links = ["loop", "gone", "throws", "unstyled", "admin", "logout", "file", "#top"]
    site.pages |= {
        "/": "".join(f'<a href="/{link}">link</a>' for link in links),
        "/loop": redirect("/loop"),
        "/throws": f"<script>throw new Error('no {TOKEN}')</script>",
        "/unstyled": '<link rel="stylesheet" href="/style.css">',
        "/admin": Answer("No entry", 403),
        "/file": Answer("x", headers={"Content-Disposition": "attachment"}),
    }

    assert {outcome.check: outcome.problem for _, outcome in explore(bench, [])} == {
        "open /loop": "Redirect loop: /loop → /loop.",
        "open /gone": "/gone answered 404.",
        "open /throws": "A script on /throws threw an error: no [secret]",
        "open /unstyled": "The page asks for /style.css, which answered 404.",
        "exploring: 1 of 7 pages are sound": "",
    }
    assert "/logout" not in site.paths
    assert not [name for name, data in bench.files.items() if TOKEN.encode() in data]


def test_nothing_goes_to_another_port_of_the_same_host(site, bench):
    with WebSite() as other:
        site.pages["/away"] = redirect(other.url("/landing"))
        site.pages["/"] = f"""<script src="{other.url("/library.js")}"></script><img src="/away">
            <script>new WebSocket("{other.url("/socket").replace("http", "ws")}"); library()</script>"""

        in_browser = run(bench, {"open": "/"}, {"open": "/away"})
        by_api = run(bench, {"request": "GET /away"})

        assert other.paths == []
    assert in_browser.steps == ["open /", "open /away"]
    for outcome in (in_browser, by_api):
        assert outcome.result == "untested" and "outside the base URL" in outcome.problem


def test_remembered_steps_that_lose_their_way_are_outdated_and_no_bug(site, bench, monkeypatch):
    site.pages["/"] = "<button>Enter</button>"
    # Only the wait for an element is cut short, so that a slow machine still has time to load the page.
    monkeypatch.setattr(Locator, "wait_for", partialmethod(Locator.wait_for, timeout=100))

    outcome = run(bench, {"open": "/"}, {"click": "Sign in"}, {"see": "Orders"}, procedure_id="p")

    assert (outcome.result, outcome.problem) == ("outdated", '/ does not show "Sign in".')


@pytest.mark.parametrize(
    ("answer", "expected", "problem"),
    [
        (Answer('{"n": 1}', headers=JSON), {"expect": "body.n == 1", "schema": {"required": ["n"]}}, "^$"),
        (Answer(status=401), {"status": 401}, "^$"),
        (redirect("/api"), {"status": 302}, "^$"),
        (redirect("/api"), {}, "Redirect loop: /api → /api"),
        (Answer(status=500), {}, "answered 500"),
        (Answer("ok"), {"status": 401}, "answered 200, not 401"),
        (Answer('{"n": NaN}', headers=JSON), {}, "valid JSON"),
        (Answer("<html>"), {"schema": {"type": "array"}}, "valid JSON"),
        (Answer('{"n": 2}', headers=JSON), {"expect": "body.n == 1"}, "is false"),
        (Answer("{}", headers=JSON), {"expect": "body.n == 1"}, "not there"),
    ],
)
def test_replies(site, bench, answer, expected, problem):
    site.pages["/api"] = answer
    assert re.search(problem, run(bench, {"request": "GET /api", **expected}).problem)


def test_a_failure_that_does_not_come_again_is_a_note(tmp_path):
    answers = [Answer(status=500), Answer()]
    with WebSite() as site:
        site.pages = Mock(get=Mock(side_effect=answers))
        with Bench(Site(site.url("")), Options(), {}, Baselines(tmp_path, (1, 1)), math.inf) as twice:
            assert run(twice, {"request": "GET /"}).result == "passed"
    assert "flaky" in twice.notes[0]
