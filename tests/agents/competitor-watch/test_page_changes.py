"""Real change, told from noise."""

import pytest
from tests.support.built_in.competitor_watch.changes import compare
from tests.support.built_in.competitor_watch.offers import offers_in

from prao.connectors.web import read_page


def changes(*versions):
    """Those of the last look."""
    snapshot = None
    for html in versions:
        snapshot, found = compare(snapshot, read_page(html.encode(), "https://acme.test/"), [])
    return [(one.what, one.before, one.after) for one in found]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Updated 2026-03-02T09:14:05Z", "Updated 2026-04-11T19:00:41.120+02:00"),
        ("As of Monday, March 2nd, 2026 at 9:14 AM EST", "As of Friday, April 10th, 2026 at 11:00 PM EDT"),
        ("Mon, 02 Mar 2026 09:14:05 GMT", "Tue, 03 Mar 2026 10:00:00 GMT"),
        ("Stand: 2.3.2026", "Stand: 11. Mai 2026"),
        ("Posted 5 minutes ago", "Posted yesterday"),
        ("Sale ends in 2 days 3 hours", "Sale ends in 1 day 21 hours"),
        ("© 2025 Acme", "© 2025-2026 Acme"),
        ("Session: qwhzkd", "Session: 4411"),
        ("Page a3f9c1e44b2d", "Page 123456789012"),
        ("Key xK9mQ2vL8pZr", "Key Bq7TnW3yHdAe"),
        ("0b1e7c52-9f1d-4c6e-8a55-3d2f0e9b7a10 ok", "77c0a1de-0b7e-41aa-9c01-5e6f7a8b9c0d ok"),
        ("1,204 views. 17 people are viewing", "1,311 views. 9 people are viewing"),
        ("Generated in 0.031s", "Generated in 12 ms"),
        ("Pro: $1,200.00 / mo", "Pro: $1200 per month"),
        ("Pro: $29 (checked 2026-03-02)", "Pro: $29 (checked 2026-03-03)"),
        ("First<p>Second", "Second<p>First."),
    ],
)
def test_noise_is_no_change(one, other):
    assert changes(f"<p>Hello<p>{one}", f"<p>Hello<p>{other}") == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Version 2.1 is out", "Version 2.2 is out"),
        ("Up to 1000000 requests", "Up to 2000000 requests"),
        ("Includes 10,000 views", "Includes 50,000 views"),
        ("Certified to ISO27001", "Certified to ISO27701"),
        ("Support 24/7", "Support 24/5"),
        ("Build 3 apps", "Build 5 apps"),
        ("Token pricing is simple", "Token bundles are simple"),
        ("Works with SharePoint", "Works with QuickBooks"),
        ("We raised $50M", "We raised $70M"),
    ],
)
def test_what_only_looks_like_noise_is_a_change(one, other):
    assert changes(f"<p>{one}", f"<p>{other}") == [("text", one, other)]


@pytest.mark.parametrize(
    "html",
    [
        "<h1>Acme</h1><h2>Basic</h2>For one<p>$9/month<h2>Pro</h2>Most popular<p>$29/month",
        "<h3>Basic</h3><h2>$9/month</h2><h3>Pro</h3><h2>$29/month</h2>",
        "<h3>Basic $9/month</h3><h3>Pro $29/month</h3>",
        "<h2>Pick one</h2><p>Basic<p>$<p>9<p>/month<p>Buy now<p>Pro<p>Most popular<p>$29<p>/month",
        "<h1>Pricing</h1><ul><li>Basic: $9/month<li>Pro - from $29/month</ul>",
        "<p>Updated 2026-03-02. Basic costs $9/month, and Pro is now $29/month.",
        "<table><tr><th>Plan<th>Price<tr><td>Basic<td>$9/month<tr><td>Pro<td>$29/month</table>",
        "<table><tr><td>Basic<td>$9/month<tr><td>Pro<td>$29/month</table>",
        "<table><tr><td>Basic<td>$9/month</table><hr>Or<table><tr><td>Pro<td>$29/month</table>",
        "<table><tr><th><th>Basic<th>Pro<tr><td>Price<td>$9/month<td>$29/month</table>",
        "<table><tr><th><th>Basic $9/month<th>Pro $29/month<tr><td><td>Buy<td>Buy</table>",
        "<dl><dt>Basic<dd>$9/month<dt>Pro<dd>$29/month</dl>",
    ],
)
def test_every_layout_gives_the_same_prices(html):
    facts = offers_in(read_page(html.encode(), "page").text).facts
    prices = {name: value for name, value in facts.items() if "$" in value}
    assert prices == {"price of Basic": "$9/month", "price of Pro": "$29/month"}
    assert changes(html, html.replace("29", "35")) == [("price of Pro", "$29/month", "$35/month")]


@pytest.mark.parametrize("price", ["1.299,00 € pro Jahr", "CHF 1'299", "USD 0.002 per call", "₩1290500"])
def test_a_price_is_kept_as_it_is_written(price):
    assert offers_in(f"## Pro\n{price}").facts == {"price of Pro": price}


def test_a_feature_that_moves_between_plans_is_a_change():
    page = "<h2>Basic</h2>$9<ul><li>Email{}</ul><h2>Pro</h2>$29<ul><li>Chat{}</ul>"
    assert changes(page.format("", "<li>SSO"), page.format("<li>SSO", "")) == [
        ("Basic feature: SSO", None, "SSO"),
        ("Pro feature: SSO", "SSO", None),
    ]


def test_a_cell_of_a_comparison_is_a_feature():
    page = "<h2>Compare</h2><table><tr><th><th>Basic<th>Pro<tr><td>SSO<td>{}<td>✓</table>"
    assert changes(page.format("✗"), page.format("✓")) == [("Basic feature: SSO", "✗", "✓")]


def test_text_that_rotates_is_soon_passed_over_but_a_price_never_is():
    one, other = "<p>Pro: $29<p>Ann loves it", "<p>Pro: $35<p>Best tool, says Bo"
    assert len(changes(one, other)) == 2
    assert changes(one, other, one, other) == [("price of Pro", "$29", "$35")]


def test_a_feed_reports_each_entry_once():
    def feed(*entries):
        items = "".join(
            f"<item><guid isPermaLink='false'>{id}</guid><title>{t}</title></item>" for id, t in entries
        )
        return f"<rss version='2.0'><channel>{items}</channel></rss>"

    first, second = feed((1, "Hello")), feed((2, "SSO is here"))
    assert changes(first, second) == [("feed entry", None, "SSO is here")]
    assert changes(first, second, feed((1, "Hello!"), (3, "SSO is here"))) == []
