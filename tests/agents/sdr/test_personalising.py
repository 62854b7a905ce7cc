"""sdr with a model that knows only what it has read, a site on loopback and a real SMTP server."""

import json
import re

import pytest

from prao.testing import Call, Finish
from tests.support.smtp_server import SmtpServer
from tests.support.web_site import Answer, WebSite

ANN = "ann@acme.example"
ALWAYS = {"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "from": "00:00", "to": "23:59:59.999"}
PLAIN = {"subject": "Invoices", "first": "Hello.", "follow_up": "Hello again."}


@pytest.fixture
def site():
    with WebSite() as served:
        menu = '<nav><a href="/news#top">News</a><a href="https://other.example/">A friend</a></nav>'
        served.pages = {"/": f"{menu}<p>We ship.</p>", "/news": "<p>We have opened 7 depots this year.</p>"}
        yield served


@pytest.fixture
def seller(harness):
    def make(model, more="", **settings):
        usual = {"pitch": "We check invoices.", "allow_private": ["127.0.0.1"], "business_hours": ALWAYS}
        config = f"extends: sdr\nsettings: {json.dumps(usual | settings)}\n{more}"
        return harness(config, code="", memory=True, model=model)

    return make


def approach(h, website, email=ANN):
    return h.wait(h.submit("shop", email, data={"website": website}).id)


def test_a_fact_from_their_site_reaches_them_and_nobody_is_asked(seller, site):
    def model(prompt):
        link = re.search(r"http://[\d.:]+/news", prompt.user)
        fact = re.search(r"opened (\d+) depots", prompt.user)
        if not fact:
            return Call("read_website", url=link and link[0])
        return Finish(PLAIN | {"first": f"{fact[1]} depots!", "facts": [{"url": link[0], "quote": fact[0]}]})

    with SmtpServer() as smtp:
        h = seller(model, review=False, **smtp.settings)
        # The address is only in the job's text, which the provenance guard does not trust.
        run = approach(h, site.url())
        h.advance("8d")
    assert [mail.get_content().split("\n")[0].strip() for mail in smtp.mails] == ["7 depots!", "Hello again."]
    assert (run.status, list(h.escalations())) == ("waiting", [])
    assert site.paths.count("/news") == 1


def test_only_the_links_of_their_own_site_can_be_followed(seller, site):
    tried = [None, site.url("/news?told=secrets"), "https://other.example/"]
    h = seller([*(Call("read_website", url=url) for url in tried), Finish(PLAIN)])
    home, *others = [call for call in approach(h, site.url()).calls if call.tool == "read_website"]
    assert home.result["links"] == {site.url("/news"): "News"}
    assert ["No page that you have read links to" in call.error for call in others] == [True, True]
    assert site.paths == ["/robots.txt", "/"]


def test_a_site_that_is_down_or_unknown_costs_no_replan(seller, site):
    site.pages["/"] = Answer(status=503)
    h = seller([Call("read_website"), Finish(PLAIN)] * 2)
    for run in (approach(h, site.url()), approach(h, None, "bo@gmail.com")):
        assert (run.output["first_draft"]["text"], run.replans) == ("Hello.", 0)
    assert "No website is known" in h.prompts[-1].user


def test_an_agent_that_does_not_list_the_new_tool_is_not_offered_it(seller):
    listed = "assess_prospect, draft_outreach, send_first_email, log_sending"
    h = seller([Finish(PLAIN)], f"tools: [{listed}]")
    assert approach(h, None).output["first_draft"]["text"] == "Hello."
    assert "read_website" not in [each.name for each in h.prompts[0].tools]
