"""The console as people use it, in Chromium."""

from playwright.sync_api import expect

from tests.console.browsing import field, press
from tests.support.waiting import until

MARKUP = "</textarea>\"'><b id=planted>bold</b>"


def test_a_run_arrives_is_edited_and_approved_and_finishes(page, console, client, asking):
    expect(page.get_by_text("Nothing needs a person")).to_be_visible()
    run = asking("The lamp is broken", client.tenant)
    expect(page.get_by_role("heading", name="Approve refund?")).to_be_visible()
    expect(page.locator(".escalation")).to_contain_text("It cannot be undone.")
    watcher = page.context.new_page()
    watcher.goto(f"/runs/{run.id}")

    press(page, "Edit")
    page.get_by_label("cents").fill("12.5")
    press(page, "Review the changes")
    expect(field(page, "cents")).to_contain_text("Enter a whole number.")
    page.get_by_label("cents").fill("1200")
    later = asking()
    expect(page.locator(f"#to-{later.escalation_id}")).to_be_visible()  # and what was typed stays
    press(page, "Review the changes")
    press(page, "Approve with these changes")

    expect(page.locator("#receipt")).to_contain_text(f"Approved with changes by {client.tenant}")
    expect(watcher.locator("h1")).to_contain_text("succeeded")
    expect(watcher.locator("#results")).to_contain_text("1200")
    expect(watcher.get_by_text("submitted", exact=True)).to_have_count(1)
    paid = [each["cents"] for each in console.effects.all("refund") if each["order_id"] == client.tenant]
    assert paid == [1200]
    assert client.escalation(run.escalation_id).resolution.args == {"cents": 1200}


def test_the_keyboard_answers_and_a_colleagues_answer_shows(page, client, asking):
    first, second, third = (asking().escalation_id for _ in range(3))
    page.reload()
    page.keyboard.press("j")
    page.wait_for_url(f"/inbox/{second}")
    page.keyboard.press("r")
    page.keyboard.type("Ask for a photo")
    page.keyboard.press("Control+Enter")
    page.wait_for_url(f"/?at={third}&answered={second}")
    page.keyboard.press("k")
    page.wait_for_url(f"/inbox/{first}")
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    page.wait_for_url(f"/?at={third}&answered={first}")
    answers = [client.escalation(each).resolution for each in (first, second)]
    assert [(a.action, a.note, a.args) for a in answers] == [
        ("approve", None, None),
        ("reject", "Ask for a photo", None),
    ]

    client.resolve(third, "reject", by="bob")
    expect(page.locator("#outcome")).to_contain_text("Rejected by bob")
    expect(page.locator("#answer button")).to_have_count(0)


def test_every_other_kind_of_escalation_is_answered_on_a_phone(page, client, settled):
    page.set_viewport_size({"width": 360, "height": 700})

    def answer(run, fill, button):
        page.goto(f"/inbox/{run.escalation_id}")
        fill()
        assert page.locator("html").bounding_box()["width"] == page.locator("html").evaluate(
            "e => e.scrollWidth"
        )
        press(page, button)
        page.wait_for_url("**answered=*")
        return client.wait(run.id, 60)

    def sort():
        for number, kind in enumerate(["wish", "bug"], 1):
            page.get_by_label(f"Answer {number}").select_option(label=kind)

    run = answer(
        settled("sorter", data={"items": ["Dark mode", {"log": "x" * 300}]}), sort, "Send the answer"
    )
    assert answer(run, lambda: None, "false").output == {"kinds": ["wish", "bug"], "sure": False}

    def finish():
        press(page, "Finish it myself")
        page.get_by_label("Result").fill("Done by hand")

    run = answer(
        settled("unplanned"), lambda: expect(page.get_by_label("Guidance")).to_have_count(0), "Try again"
    )
    assert answer(run, finish, "Finish with this result").output == "Done by hand"

    run = answer(settled("mailer"), lambda: None, "It did not: make it again")
    assert answer(run, lambda: press(page, "It happened"), "Go on from there").status == "succeeded"


def test_a_job_is_submitted_then_cancelled_retried_or_undone(page, console, client, settled):
    page.goto("/agents/refunds")
    page.get_by_text("Give it a job").click()
    page.get_by_label("order_id").fill("007")
    page.get_by_label("cents").fill("5")
    page.get_by_label("Files").set_input_files(
        {"name": "größe.txt", "mimeType": "text/plain", "buffer": b"9"}
    )
    press(page, "Submit the job")
    expect(page.get_by_text("It needs a person")).to_be_visible()
    (run,) = client.runs()
    assert run.signal.data == {"order_id": "007", "cents": 5, "files": ["größe.txt"]}

    client.resolve(run.escalation_id, "abort")
    press(page, "Retry")
    expect(page.get_by_text("It needs a person")).to_be_visible()
    press(page, "Cancel")
    expect(page.locator("h1")).to_contain_text("cancelled")

    page.goto(f"/runs/{settled('labels').id}")
    press(page, "Undo")
    expect(page.locator("#results .badge")).to_have_text("undone")
    assert "vip" in console.effects.values("untag", "label")


def test_memory_is_read_and_corrected(page, client, settled):
    memory, run = client.memory("planned"), settled("planned", "Where is my parcel?")
    memory.assert_fact("Acme Inc.", "plan", "Starter", at="2001-01-01T00:00:00Z")
    memory.assert_fact("Ann", "works_at", "Acme")
    memory.learn_procedure("Chase", triggers=["late"], steps=["Call them"])
    memory.learned("spam").add("junk.example")

    page.goto("/memory/planned/facts?entity=acme")
    expect(page.locator(".node text")).to_have_count(3)
    expect(page.locator(".node.stale text")).to_have_text("Starter")
    page.goto("/memory/planned/procedures")
    press(page, "Retire")
    expect(page.locator(".badge")).to_have_text("retired")
    page.goto("/memory/planned/lists")
    press(page, "Remove")
    expect(page.get_by_text("0 values")).to_be_visible()
    until(lambda: memory.recall("parcel"))
    page.goto("/memory/planned?query=parcel")
    page.locator(f"button[value='{run.id}']").first.click()
    expect(page.get_by_text("No episodes yet")).to_be_visible()


def test_markup_shows_as_text_and_a_file_is_never_a_page(page, client, settled, asking):
    memory = client.memory("planned")
    memory.record(MARKUP, outcome=MARKUP)
    memory.assert_fact(MARKUP, MARKUP, MARKUP)
    memory.learn_procedure(MARKUP, triggers=[MARKUP], steps=[MARKUP])
    memory.learned(MARKUP).add(MARKUP)
    run = asking(MARKUP, f"{MARKUP}\u202e", subject=MARKUP, files={"<i id=planted>.html": MARKUP})
    batch, planned = settled("sorter", data={"items": [MARKUP, {MARKUP: 1}]}), settled("planned", MARKUP)
    seq = next(entry.seq for entry in client.trace(planned.id) if entry.type == "model_call")
    kinds = ["", f"/facts?entity={MARKUP}", "/procedures", "/lists"]
    for path in (
        *(f"/memory/planned{kind}" for kind in kinds),
        *("/runs", f"/runs/{planned.id}", f"/runs/{planned.id}/prompts/{seq}", "/agents/<b id=planted>"),
        *(f"/inbox/{each.escalation_id}" for each in (batch, run)),
    ):
        page.goto(path)
        assert "<b id=planted>" in page.locator("main").inner_text(), path
        assert page.locator("#planted").count() == 0, path

    assert "\\u202e" in page.locator(".call").inner_text()
    press(page, "Edit")
    page.get_by_label("cents").fill("7")
    press(page, "Review the changes")
    press(page, "Approve with these changes")
    page.get_by_text("Follow the run").click()
    assert client.wait(run.id, 60).calls[-1].args["order_id"] == f"{MARKUP}\u202e"
    with page.expect_download() as download:
        page.get_by_role("link", name=".html").click()
    assert download.value.path().read_text() == MARKUP
    headers = page.request.get(download.value.url).headers
    assert (
        headers["content-type"] == "application/octet-stream"
        and "sandbox" in headers["content-security-policy"]
    )
    assert page.locator("#planted").count() == 0
