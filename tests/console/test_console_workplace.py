"""Finding things, acting on many, reading a run, and learning why runs wait."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.console.browsing import button, press, serious_findings
from tests.support.model_server import call, say
from tests.support.waiting import until

MEMO = """# March

| Item | Sum |
| --- | ---: |
| Rent | 900 |

<b id=planted>x</b> ![](/x.png) [go](javascript:alert(1))"""


@pytest.fixture
def many(client):
    def make(count):
        runs = [
            client.submit(
                "refunds",
                data={"order_id": f"{client.tenant}-{n}", "cents": 100 + n},
                subject=f"c{n}@shop.example",
            )
            for n in range(count)
        ]
        return [client.wait(run.id, 60) for run in runs]

    return make


def test_a_long_inbox_is_counted_paged_searched_and_keeps_its_place(page, client, many):
    many(56)
    listed = [each.id for each in client.escalations()]
    page.goto("/")
    expect(page.locator("#count")).to_have_text("56")
    expect(page.locator("#total")).to_have_text("56 waiting")
    page.locator(f"#to-{listed[40]}").click()
    page.wait_for_url(f"/inbox/{listed[40]}")
    expect(page.locator("[data-row][aria-current]")).to_be_in_viewport()
    press(page, "Approve")
    page.wait_for_url("**answered=*")
    expect(page.locator(f"#to-{listed[41]}")).to_have_attribute("aria-current", "page")
    expect(page.locator(f"#to-{listed[41]}")).to_be_in_viewport()

    page.keyboard.press("]")
    page.wait_for_url("**cursor=*")
    expect(page.locator("[data-row]")).to_have_count(5)
    page.keyboard.press("/")
    page.keyboard.type("C55@SHOP\n")
    page.wait_for_url("**search=C55*")
    expect(page.locator("#total")).to_have_text("1 waiting, of those that match")
    expect(page.locator("[data-row]")).to_have_text([re.compile("c55@shop")])
    page.goto("/?reason=question")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.goto("/?since=soon")
    expect(page.get_by_role("alert")).to_contain_text('Since is "soon"')
    page.goto("/")
    page.keyboard.press("y")
    expect(page.locator("[data-row]")).to_have_text([re.compile(f"Approved by {client.tenant}")])


def test_several_are_listed_and_then_answered_but_never_an_uncertain_write(page, client, many, settled):
    many(4)
    first, second, *rest = client.escalations()
    page.goto("/")
    page.keyboard.press("x")
    page.keyboard.press("j")
    page.wait_for_url(f"/inbox/{second.id}")
    page.keyboard.press("x")
    expect(page.locator("#ticked")).to_have_text("2 ticked")
    page.keyboard.press("b")
    page.get_by_label("What to do").select_option("approve")
    press(page, "List them first")
    expect(page.locator("#bulk-body dd")).to_have_text(
        [str(each).lower() for one in (first, second) for each in one.call.args.values()]
    )
    assert client.count_escalations() == 4 and not serious_findings(page)
    press(page, "Approve 2 escalations")
    expect(page.get_by_text(f"Done for 2, by {client.tenant}")).to_be_visible()
    assert list(client.escalations()) == rest

    doubt = settled("mailer")
    page.goto("/")
    page.keyboard.press("b")
    page.get_by_label("Which").select_option("all")
    page.get_by_label("What to do").select_option("abort")
    press(page, "List them first")
    expect(page.locator("#bulk-body")).to_contain_text("Nobody knows whether its write happened.")
    press(page, "Abort 2 escalations")
    expect(page.get_by_text("Left alone: 1.")).to_be_visible()
    assert [each.run_id for each in client.escalations()] == [doubt.id]

    assert [client.wait(each.run_id, 60).status for each in rest] == ["failed"] * 2
    subject = client.get(rest[0].run_id).signal.subject
    page.goto(f"/runs?search={subject.upper()}")
    expect(page.locator("[data-row]")).to_have_count(1)
    page.get_by_role("checkbox").check()
    page.keyboard.press("b")
    page.get_by_label("What to do").select_option("retry")
    press(page, "List them first")
    press(page, "Retry 1 run")
    expect(page.get_by_text("Done for 1")).to_be_visible()
    assert [client.wait(each.run_id, 60).status for each in rest] == ["escalated", "failed"]

    page.goto("/runs?agent=refunds")
    page.keyboard.press("b")
    page.get_by_label("Which").select_option("all")
    page.get_by_label("What to do").select_option("latest")
    press(page, "List them first")
    press(page, "Retry 1 run on the latest definition")
    expect(page.get_by_text("Done for 1")).to_be_visible()
    assert client.wait(rest[1].run_id, 60).status == "escalated"


def test_an_admin_with_no_tenant_sees_and_answers_all_tenants(page_for, console, client, asking):
    other = console.backend.client(f"{client.tenant}/b")
    mine = asking(client.tenant)
    theirs = other.wait(other.submit("refunds", client.tenant, data={"order_id": "b", "cents": 1}).id, 60)
    page = page_for(console.token("admin"), console.url)
    page.goto(f"/?search={client.tenant}")
    expect(page.locator("[data-row]")).to_contain_text([client.tenant, other.tenant])
    press(page, "Approve")
    expect(page.locator(".escalation header")).to_contain_text(other.tenant)
    page.get_by_role("link", name="Follow the run").click()
    expect(page.locator("h1")).to_contain_text("succeeded")
    assert mine.id in page.url

    page.goto(f"/inbox/{theirs.escalation_id}")  # as a notice links to it
    press(page, "Approve")
    page.wait_for_url("**answered=*")
    assert other.wait(theirs.id, 60).status == "succeeded"
    page.get_by_label("Tenant", exact=True).select_option(other.tenant)
    page.wait_for_url("**tenant=*")
    page.get_by_role("link", name="Runs", exact=True).click()
    expect(page.locator(".run")).to_have_count(1)


def test_a_run_is_retried_on_the_latest_definition(page, console, client, settled):
    run = settled("stickers", data={"labels": [client.tenant]})
    client.resolve(run.escalation_id, "abort")
    page.goto(f"/runs/{run.id}")
    expect(page.locator("h1")).to_contain_text("failed")
    press(page, "Retry on the latest definition")
    expect(page.get_by_text("started over on version")).to_be_visible()
    expect(page.get_by_text("It needs a person")).to_be_visible()
    assert console.effects.values("tag", "label").count(client.tenant) == 1


def test_a_result_comes_first_as_markdown_and_a_paged_table(page, settled):
    run = settled("reporter", MEMO + " and so on" * 500 + " THE END")
    page.goto(f"/runs/{run.id}")
    result = page.locator("#results")
    expect(result.get_by_role("heading", name="March")).to_be_in_viewport()
    expect(result.get_by_role("link", name="report.md")).to_be_in_viewport()
    expect(result.locator(".markdown")).to_contain_text("<b id=planted>x</b>")
    expect(result.locator("#planted, img, a[href^=javascript]")).to_have_count(0)
    expect(result.get_by_role("cell", name="900")).to_have_css("text-align", "right")
    expect(result.locator("td.amount").nth(1)).to_have_text("2.50")
    assert page.evaluate("document.body.scrollHeight") < 6_000
    press(page, "Last")
    expect(result.get_by_text("776 to 800 of 800")).to_be_visible()
    expect(result.locator("td.amount").last).to_have_text("1,000.00")
    page.get_by_text("Read it here").click()
    expect(result.locator(".files strong")).to_have_text("well")

    step = page.locator("[data-type=called]")
    step.locator("summary").click()
    step.get_by_role("button", name=re.compile("Show all")).first.click()
    expect(step).to_contain_text("THE END")


def test_the_conversation_has_refused_answers_and_text_as_it_is_written(page, console, client):
    go_on = threading.Event()
    last = say("OK the parcel is on its way to you").but(midway=lambda: go_on.wait(60))
    console.model.script(call("get_order", order_id="1042"), say("No idea"), say("Still none"), last)
    run = client.submit("strict", "Where is 1042?")
    try:
        page.goto(f"/runs/{run.id}")
        expect(page.locator("#writing")).to_contain_text("OK")
        expect(page.locator("#writing")).not_to_contain_text("to you")
        expect(page.locator(".refused")).to_contain_text(["No idea", "Still none"])
        expect(page.locator(".refused").first).to_contain_text("done_when is false")
        page.get_by_text("Prompt 2").click()
    finally:
        go_on.set()
    expect(page.locator("#results")).to_contain_text("on its way to you")
    expect(page.locator("#turns > li")).to_have_count(4)
    expect(page.locator("#writing")).to_be_empty()
    expect(page.locator("#turns [open]")).to_contain_text("owner@shop.example")


def test_the_fleet_explains_a_limit_a_lost_worker_and_its_queue(page_for, console, client):
    worker = console.fleet.start(concurrency=1, queues=["night"])
    until(lambda: len(client.workers()) == 2)
    worker.kill()
    runs = [client.submit(agent) for agent in ["nightly", *["slow"] * 12]]
    try:
        page = page_for(console.token("admin"), console.url)
        page.keyboard.press("Shift+F")
        expect(page.locator(".wait", has_text="slow works on at most 1")).to_contain_text("11 runs")
        expect(page.locator(".wait", has_text="No worker serves the queue")).to_contain_text("night")
        expect(page.locator(".entry", has_text=f":{worker.pid}")).to_contain_text("lost")
        assert not serious_findings(page)
    finally:
        for run in runs:
            client.cancel(run.id)
        console.effects.path.with_name(client.tenant).touch()


def test_the_main_pages_pass_axe_and_fit_a_phone_and_every_answer_has_a_key(
    page, console, client, settled, asking
):
    console.model.script(say("No idea"), say("OK"))
    runs = [settled("strict"), settled("reporter", MEMO)]
    asked = [
        asking("Broken", subject="ann"),
        settled("mailer"),
        settled("sorter", data={"items": ["a", "b"]}),
    ]
    client.memory("planned").record("A parcel was late")
    paths = [f"/inbox/{run.escalation_id}" for run in asked] + [f"/runs/{run.id}" for run in runs]
    paths += ["/", "/runs", "/agents", "/agents/strict", "/agents/booker/job", "/memory/planned", "/login"]
    for path in paths:
        page.goto(path)
        assert page.locator(":is(#answer, #standing) button:visible:not(:has(kbd))").count() == 0, path
        if button(page, "Edit").count():
            press(page, "Edit")
        for width, scheme in ((360, "dark"), (1280, "light")):
            page.set_viewport_size({"width": width, "height": 700})
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            assert serious_findings(page) == [], (path, scheme)
