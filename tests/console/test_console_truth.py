"""The console says only what is so, in words for the person who reads it."""

import socket
from urllib.parse import urlsplit

from playwright.sync_api import expect

from ops.silent_proxy import SilentProxy
from prao.surfaces.http.app import create_app
from prao.surfaces.http.server import serving
from tests.console.browsing import button, field, press
from tests.support.model_server import call, say
from tests.support.waiting import until


def figure(page, label):
    return page.locator(".figure", has_text=label).first.locator("b")


def test_an_undo_that_failed_says_so_and_links_to_its_run(page, client, settled):
    run = settled("stickers", data={"labels": ["stuck"]})
    client.resolve(run.escalation_id, "abort")
    page.goto(f"/runs/{run.id}")
    press(page, "Undo")
    expect(page.locator("h1")).to_have_text("Undo for stickers failed")
    expect(page.locator("#results")).to_contain_text("The label is stuck.")
    expect(button(page, "Try the rest again")).to_be_visible()
    expect(button(page, "Undo").or_(button(page, "Retry"))).to_have_count(0)
    undo = page.url
    page.get_by_role("link", name="the original run").click()
    expect(page.get_by_text("An undo reversed 0 of its 1 change.")).to_be_visible()
    expect(button(page, "Retry")).to_be_visible()
    page.get_by_role("link", name="See the undo").click()
    page.wait_for_url(undo)


def test_a_rejection_with_no_model_ends_the_run_and_the_figures_count_it_once(page, client, settled):
    run = settled("stickers", data={"labels": []})
    page.goto("/")
    press(page, "Reject")
    page.get_by_label("Why, for the record").fill("Not ours")
    press(page, "Reject, and end the run")
    page.get_by_role("link", name="Follow the run").click()
    expect(page.locator(".notice.bad")).to_contain_text(f"Rejected by {client.tenant}: Not ours")
    expect(button(page, "Undo")).to_have_count(0)  # it wrote nothing
    press(page, "Retry")
    page.get_by_role("link", name="Open in the inbox").click()
    press(page, "Approve")
    page.wait_for_url("**answered=*")
    until(lambda: client.get(run.id).status == "succeeded")

    page.goto("/agents/stickers")
    expect(figure(page, "Runs ended")).to_have_text("1")
    bars = page.locator(".plot", has_text="Tool calls").locator("rect title").all_text_contents()
    assert [bar.partition(", ")[2] for bar in bars] == ["worked: 1", "denied: 1"]


def test_delegated_work_and_reflection_are_in_an_agent_s_cost(page, console, client, settled):
    settled("boss")
    page.goto("/agents/boss")
    expect(figure(page, "Spent")).to_have_text("$0.1000")
    expect(page.locator("#spending")).to_contain_text("Other agents spent $0.1000")

    console.model.script(call("no_such_tool"))
    settled("planned", "This one replans")
    until(lambda: next(each for each in client.stats() if each.agent == "planned").reflection_usd)
    page.goto("/agents/planned")
    expect(figure(page, "Spent")).to_have_text("$0.4000")
    expect(page.locator("#spending")).to_contain_text("$0.3000 went to its own runs. Reflection took $0.1000")


def test_an_escalation_outside_the_list_learns_that_it_closed_and_keeps_the_note(page, client, asking):
    run = asking()
    page.goto(f"/inbox/{run.escalation_id}?search=something+else")
    press(page, "Reject")
    page.locator("#reject textarea").fill("Half a thought")
    client.cancel(run.id, by="bob")
    expect(page.locator("#outcome")).to_contain_text("It was cancelled by bob.")
    expect(page.locator("#reject textarea")).to_have_value("Half a thought")
    expect(page.locator("#reject textarea")).to_be_visible()
    expect(page.locator("#answer button")).to_have_count(0)


def test_a_cancel_shows_at_once_and_by_whom(page, console, client):
    run = client.submit("slow")
    try:
        until(lambda: run.id in console.effects.values("linger", "run"))
        page.goto(f"/runs/{run.id}")
        press(page, "Cancel")
        expect(page.locator("h1")).to_contain_text("cancelling")
        expect(page.locator(".notice.calm")).to_contain_text(f"It was cancelled by {client.tenant}.")
    finally:
        console.effects.path.with_name(client.tenant).touch()
    expect(page.locator("h1")).to_contain_text("cancelled")
    expect(page.locator(".notice.calm")).to_have_text(f"It was cancelled by {client.tenant}.")


def test_with_redis_hung_a_page_says_that_it_has_stopped_updating(page_for, console, client, redis_url):
    port = urlsplit(redis_url).port
    with SilentProxy(port) as proxy, socket.create_server(("127.0.0.1", 0)) as listener:
        through = redis_url.replace(f":{port}", f":{proxy.port}")
        app = create_app(console.fleet.settings.model_copy(update={"redis_url": through}))
        with serving(app, listener) as url:
            page = page_for(console.token("read", client.tenant), url)
            proxy.cut(new_ones_too=True)
            expect(page.get_by_text("This page has stopped updating")).to_be_visible(timeout=19_000)
            proxy.mend()
            proxy.drop()
            expect(page.get_by_text("This page has stopped updating")).to_be_hidden()


def test_memory_comes_whole_in_pages_and_nonsense_matches_nothing(page, client):
    memory = client.memory("planned")
    memory.record_many({"text": f"Parcel {number} was late"} for number in range(70))
    memory.assert_facts(
        {"entity": f"Shop {number}", "predicate": "ships", "value": "parcels"} for number in range(70)
    )
    for path, noun in (("", "episodes"), ("/facts", "facts")):
        page.goto(f"/memory/planned{path}")
        expect(page.get_by_text("1 to 50, and there are more.")).to_be_visible()
        seen = page.locator(".entry > p").all_inner_texts()
        page.keyboard.press("]")
        expect(page.get_by_text("51 to 70.")).to_be_visible()
        assert len({*seen, *page.locator(".entry > p").all_inner_texts()}) == 70
        page.goto(f"/memory/planned{path}?query=xqzvw+blorp")
        expect(page.get_by_role("heading", name=f"No {noun} match")).to_be_visible()
        expect(page.locator(".entry:visible")).to_have_count(0)
        page.goto(f"/memory/planned{path}?query=PARCEL")
        expect(page.locator(".entry:visible")).to_have_count(50)


def test_it_happened_asks_for_what_the_run_will_read(page, client, settled):
    run = settled("receipts")
    page.goto("/")
    expect(page.locator(".escalation")).not_to_contain_text("did_not_happen")
    expect(page.locator(".escalation")).to_contain_text("send raised ConnectionResetError. The tool has")
    expect(page.locator("[data-row]")).to_contain_text("body empty")
    press(page, "It happened")
    press(page, "Go on from there")
    expect(field(page, "message_id")).to_contain_text("Fill this in.")
    page.get_by_label("message_id").fill("m-17")
    press(page, "Go on from there")
    expect(page.locator("#receipt")).to_contain_text("m-17")
    assert client.wait(run.id, 60).output == "m-17"


def test_a_batch_of_questions_shows_them_in_its_row(page, settled):
    settled("sorter", data={"items": ["Dark mode", "It crashes"]})
    page.goto("/")
    expect(page.locator("[data-row]")).to_contain_text("2 questions to answer")
    expect(page.locator("[data-row] .line").last).to_have_text(
        "1. Which kind? Dark mode 2. Which kind? It crashes"
    )


def test_guidance_is_offered_where_a_model_reads_it(page, console, client, settled):
    console.model.script(*[say("Not yet")] * 4, say("OK then"))
    run = settled("strict")
    page.goto("/")
    page.keyboard.press("g")
    page.keyboard.type("Start with OK")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#receipt")).to_contain_text("Start with OK")
    assert client.wait(run.id, 60).output == "OK then"
    assert "Start with OK" in client.prompts(run.id)[-1]


def test_a_form_follows_titles_defaults_and_formats(page, client):
    page.goto("/agents/booker/job")
    expect(page.get_by_label("Nights")).to_have_value("2")
    expect(page.get_by_label("First night")).to_have_attribute("type", "date")
    page.get_by_label("Guest's address").fill("ann")
    page.get_by_label("Nights").fill("0")
    page.get_by_label("Price").fill("cheap")
    press(page, "Submit the job")
    expect(page.locator(".field-error")).to_have_text(
        [
            "Enter an email address, such as ann@example.com.",
            "Fill this in.",
            "Enter 1 or more.",
            "Enter a number alone, such as 12 or 9.50.",
        ]
    )
    page.get_by_label("Guest's address").fill("ann@example.com")
    page.get_by_label("First night").fill("2027-03-31")
    page.get_by_label("Nights").fill("2")
    page.get_by_label("Price").clear()
    press(page, "Submit the job")
    page.get_by_role("link", name="Open in the inbox").click()
    expect(page.locator("#headline")).to_have_text("Is Dr. Lee in?")
    assert next(client.runs()).signal.data == {"guest": "ann@example.com", "day": "2027-03-31", "nights": 2}

    for path in ("/runs/nothing", "/inbox/nothing"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("There is no")
        expect(page.locator("main")).not_to_contain_text("prao ")
