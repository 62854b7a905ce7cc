"""The console after a deploy, in an outage, and months later. A Harness moves the runs and the clock."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from prao import Agent
from prao.run.chat import ModelBusy
from prao.testing import backtest
from tests.console.browsing import button, press, serious_findings
from tests.support.agents import write_agent
from tests.support.http_api import ADMIN, api_for
from tests.support.runs import answer, play

REFUND = """
    tools: [refund]
    playbook: {steps: [{tool: refund, args: {order_id: "${signal.text}"}}], output: Refunded}
"""


@pytest.fixture
def page_on(page_for):
    """The admin's page on a console of a Harness's runs."""
    with ExitStack() as stack:
        yield lambda h: page_for(ADMIN, str(stack.enter_context(api_for(h)).base_url))


def test_archived_runs_and_their_escalations_are_found_and_read(harness, page_on, tmp_path):
    h = harness(REFUND, archive_url=f"sqlite:///{tmp_path}/archive.db", retention="1d", tenant="acme")
    done = answer(h, play(h, "1042", subject="ann@example.com"), "approve", args={"cents": 7})
    failed = answer(h, play(h, "1043"), "abort")
    h.advance("3d")
    page = page_on(h)
    page.keyboard.press("y")
    page.locator("[data-row]", has_text="ann@example.com").click()
    expect(page.locator("#outcome")).to_contain_text("Approved with changes by ann")
    page.goto("/runs?search=ANN@")
    page.locator("[data-row]").click()
    expect(page.get_by_text("This run comes from the archive.")).to_be_visible()
    expect(page.locator("#results")).to_contain_text("Refunded")
    page.locator("[data-type=called] summary").click()
    expect(page.locator("[data-type=called] .inset")).to_contain_text("refunded")
    assert done.id in page.url

    page.goto(f"/runs/{failed.id}")
    expect(page.get_by_text("It cannot be retried from there")).to_be_visible()
    expect(page.locator("#standing button")).to_have_count(0)


def test_a_run_whose_playbook_changed_starts_over(harness_for, page_on):
    def agent(playbook):
        made = Agent("shop", memory=False)
        made.playbook(playbook)
        return made

    async def before(run):
        await run.ask("Go on?", bool)

    async def after(run):
        await run.sleep("1s")
        return "New"

    h = harness_for(agent(before))
    run = play(h)
    h.deploy(agent(after))
    answer(h, run, "answer", value=True)
    page = page_on(h)
    expect(page.locator("#headline")).to_have_text("Its playbook has changed under it")
    press(page, "Start over on today's definition")
    expect(page.locator("#receipt")).to_be_visible()
    h.advance("1m")
    assert h.get(run.id).output == "New"


def test_runs_that_no_worker_can_take_are_one_entry_and_are_on_the_fleet_page(harness, page_on, tmp_path):
    h = harness(REFUND)
    runs = [h.submit("shop", subject="ann") for _ in range(3)]
    h.deploy(write_agent(tmp_path / "later", "other", tools=None))
    h.advance("1h")
    page = page_on(h)
    expect(page.locator("#headline")).to_have_text("No worker can take its runs")
    expect(page.locator(".inbox")).not_to_contain_text("for ann")
    expect(page.get_by_label("Guidance").or_(button(page, "Finish it myself"))).to_have_count(0)
    page.get_by_role("link", name="The fleet").click()
    expect(page.locator(".wait", has_text="parked")).to_contain_text("3 runs")
    expect(page.locator(".wait", has_text="parked")).to_contain_text("refund")
    assert not serious_findings(page)
    page.go_back()
    press(page, "Cancel these runs")
    expect(page.locator("#receipt")).to_contain_text("Aborted by admin")
    h.advance("1m")
    assert {h.get(run.id).status for run in runs} == {"cancelled"}


def test_a_backtest_s_report_shows_where_runs_would_depart(harness, page_on, tmp_path):
    config = REFUND.replace("[refund]", "[{name: refund, needs_approval: %s}]")
    h = harness(config % "false")
    big, _ = (play(h, text, subject=f"{text}@example.com") for text in ("big", "small"))
    write_agent(tmp_path / "agents", "shop", config % "args.order_id == 'big'")
    backtest(h, "shop", agents=tmp_path / "agents")
    page = page_on(h)
    page.goto("/agents/shop")
    page.get_by_role("link", name="1 of 2 runs would go otherwise").click()
    expect(page.locator(".compared")).to_contain_text(["approvals"])
    expect(page.locator(".compared dt")).to_contain_text(["Then", "Now"])
    expect(page.get_by_role("link", name="big@example.com")).to_have_attribute("href", f"/runs/{big.id}")
    assert not serious_findings(page)
    page.keyboard.press("s")
    expect(page.locator(".compared")).to_contain_text(["small@example.com"])


def test_an_agent_is_paused_for_one_tenant_and_resumed(harness, effects, page_on):
    h = harness(REFUND, tenant="acme")
    waiting = play(h, "1")
    page = page_on(h)
    page.goto("/agents/shop?tenant=acme")
    press(page, "Pause for acme")
    expect(page.locator("main .notice.warn")).to_contain_text("Paused for acme by admin")
    page.goto("/")
    expect(page.get_by_text("shop is paused. Your answer is kept")).to_be_visible()
    press(page, "Approve")
    page.wait_for_url("**answered=*")
    h.submit("shop", "2")
    h.advance("1m")
    assert not effects.all("refund")

    page.goto("/fleet")
    expect(page.locator(".wait", has_text="shop was paused for acme by admin")).to_contain_text("2 runs")
    page.get_by_role("link", name="shop").click()
    assert not serious_findings(page)
    press(page, "Resume for acme")
    expect(button(page, "Pause for acme")).to_be_visible()
    assert h.wait(waiting.id).status == "succeeded" and effects.values("refund", "order_id") == ["1"]

    h._within(None).retire("shop")
    page.reload()
    expect(page.get_by_text("shop has been retired")).to_be_visible()


def test_a_model_that_is_down_is_one_entry_and_is_on_the_fleet_page(harness, page_on):
    h = harness("", model=lambda prompt: ModelBusy("It answered 429."), model_patience="1m")
    for _ in range(6):
        h.submit("shop", subject="ann")
    h.advance("3m")
    page = page_on(h)
    expect(page.locator("#headline")).to_have_text("Its model is down")
    expect(page.locator("#answer button")).to_contain_text(["Try the model now", "Cancel these runs"])
    expect(page.get_by_label("Guidance")).to_have_count(0)
    page.get_by_role("link", name="The fleet").click()
    expect(page.locator(".wait", has_text="model down")).to_contain_text("6 runs")
    expect(page.locator(".wait", has_text="model down")).to_contain_text("It answered 429.")
