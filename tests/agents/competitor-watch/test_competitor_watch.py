"""competitor-watch on its timer, against a real web server."""

import json
import uuid
from contextlib import ExitStack

import pytest

from prao.testing import Harness
from tests.support.web_site import Answer, WebSite

WATCH, DEALS = "competitor-watch", "deal-intelligence"


def pricing(price, day, feature="SSO"):
    noise = f"<p>Updated {day} March 2026. Session {uuid.uuid4().hex}</p>"
    html = f"<main><h2>Pro</h2><p>${price}/month</p><ul><li>{feature}</li></ul>{noise}</main>"
    return Answer(html, headers={"ETag": f'"{day}"'})


@pytest.fixture
def site():
    with WebSite() as site:
        site.pages["/pricing"] = pricing(39, day=1)
        yield site


@pytest.fixture
def watch(site, tmp_path, redis_url, namespace, monkeypatch):
    for secret in ("SLACK_BOT_TOKEN", "HUBSPOT_TOKEN"):
        monkeypatch.delenv(secret, raising=False)
    with ExitStack() as stack:

        def start(*paths, beside=(), **settings):
            settings = {
                "competitors": {"Acme": list(map(site.url, paths))},
                "allow_private": ["127.0.0.1"],
            } | settings
            for name, own in {WATCH: settings, **{name: {} for name in beside}}.items():
                (tmp_path / name).mkdir()
                (tmp_path / name / "agent.yaml").write_text(
                    json.dumps({"name": name, "extends": name, "settings": own})
                )
            return stack.enter_context(Harness(tmp_path, redis_url=redis_url, namespace=namespace))

        yield start


def next_round(harness):
    harness.advance("6h")
    return harness.get(next(harness.runs(agent=WATCH)).id)


def events(run):
    return [call.args for call in run.calls if call.tool == "emit"]


def facts(harness, **when):
    return {fact.predicate: fact.value for fact in harness.memory(WATCH).facts("Acme", **when)}


def test_a_price_change_is_seen_among_dates_and_tokens_and_supersedes_the_fact(watch, site):
    harness = watch("/pricing")
    first = next_round(harness)
    assert "price of Pro: $39/month" in first.output["digest"]

    assert events(next_round(harness)) == []
    assert site.requests[-1][2] == 304
    site.pages["/pricing"] = pricing(39, day=2)
    assert next_round(harness).output["pages"][0]["status"] == "unchanged"

    site.pages["/pricing"] = pricing(29, day=3, feature="Audit log")
    [event] = events(next_round(harness))
    assert (event["type"], event["subject"], event["data"]["url"]) == (
        "competitor.changed",
        "Acme",
        site.url("/pricing"),
    )
    assert event["data"]["changes"][0] == {
        "what": "price of Pro",
        "before": "$39/month",
        "after": "$29/month",
    }
    assert facts(harness) == {
        "price of Pro": "$29/month",
        "Pro feature: Audit log": "Audit log",
        "Pro feature: SSO": "no longer listed",
    }
    assert facts(harness, as_of=first.ended_at)["price of Pro"] == "$39/month"
    assert events(next_round(harness)) == []


def test_deal_intelligence_warns_the_owners_of_deals_against_that_competitor(watch, site):
    harness = watch("/pricing", beside=[DEALS])
    pipeline = b"""deal,company,stage,amount,owner,competitor
Rollout,Northwind,Proposal,5000,sam@ours.example,Acme
Renewal,Tidewater,Proposal,900,ada@ours.example,Globex"""
    assert harness.wait(harness.submit(DEALS, files={"deals.csv": pipeline}).id).status == "succeeded"
    next_round(harness)
    site.pages["/pricing"] = pricing(29, day=2)
    next_round(harness)
    [reaction] = [harness.get(run.id) for run in harness.runs(agent=DEALS, subject="Acme")]
    [mail] = [call.args for call in reaction.calls if call.tool == "send_email"]
    assert (reaction.status, mail["to"]) == ("succeeded", "sam@ours.example")
    assert "$29/month" in mail["text"]


def test_a_page_that_is_down_stops_no_other_and_is_no_change(watch, site):
    site.pages["/news"] = "<p>Hello</p>"
    harness = watch("/pricing", "/news")
    next_round(harness)
    site.pages |= {"/pricing": Answer(status=503), "/news": "<p>Hello</p><p>We are in Spain</p>"}
    run = next_round(harness)
    assert [page["status"] for page in run.output["pages"]] == ["failed", "changed"]
    assert "answered 503" in run.output["digest"]
    site.pages["/pricing"] = pricing(39, day=2)
    assert events(next_round(harness)) == []


def test_a_job_cannot_allow_itself_a_private_address(watch, site):
    harness = watch(allow_private=False)
    run = harness.wait(harness.submit(WATCH, data={"urls": [site.url("/pricing")], "allow_private": True}).id)
    assert "allow_private" in run.failure.message
    assert site.requests == []


def test_a_crash_after_the_look_does_not_lose_the_change(watch, site):
    harness = watch("/pricing")
    next_round(harness)
    site.pages["/pricing"] = pricing(29, day=2)
    harness.crash_at("act.before_commit", skip=1)
    next_round(harness)
    harness.advance("10m")
    run = harness.get(next(harness.runs(agent=WATCH)).id)
    assert "recovered" in [entry.type for entry in harness.trace(run.id)]
    assert len(events(run)) == 1
