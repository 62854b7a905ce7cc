"""No slip of a finger moves money. The shop's own log is the judge."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.console.browsing import button, field, press


@pytest.fixture
def transfer(page, console, client, settled):
    """A transfer of 25.5 that waits for approval, on the screen. `paid()` is what the shop has had."""

    class Transfer:
        order = uuid.uuid4().hex[:8]
        run = settled("payer", data={"order": order}, subject="ann@example.com")

        def paid(self):
            client.wait(self.run.id, 60)
            return [each for each in console.effects.all("transfer") if each["order"].startswith(self.order)]

    page.goto("/")
    return Transfer()


def approve_edit(page):
    press(page, "Approve with these changes")
    expect(page.locator("#receipt")).to_be_visible()


def test_a_decimal_comma_is_read_as_one_and_shown_old_beside_new(page, client, transfer):
    press(page, "Edit")
    for label in ("amount", "fee"):
        page.get_by_label(label).clear()
        page.get_by_label(label).press_sequentially("9,50")
    press(page, "Review the changes")
    cells = ["amount", "25.5", "9.5", "fee", "1.00", "9.50"]
    expect(page.locator("#review tbody :is(th, td)")).to_have_text(cells)
    assert transfer.paid() == []
    approve_edit(page)
    assert [(each["amount"], each["fee"]) for each in transfer.paid()] == [(9.5, "9.50")]

    for where in ("#receipt", "#outcome"):
        expect(page.locator(where)).to_contain_text(f"Approved with changes by {client.tenant}")
        expect(page.locator(where)).to_contain_text("for ann@example.com")
        expect(page.locator(f"{where} tbody :is(th, td)")).to_have_text(cells)
        page.goto(f"/inbox/{transfer.run.escalation_id}")
    expect(page.locator(".call")).to_contain_text("9.5")
    expect(page.locator(".call")).not_to_contain_text("25.5")


def test_the_wheel_and_the_arrows_leave_an_amount_alone_and_a_review_never_goes_stale(page, transfer):
    press(page, "Edit")
    amount = page.get_by_label("amount")
    amount.fill("7")
    press(page, "Review the changes")
    expect(page.locator("#review .new")).to_have_text("7")
    amount.fill("100")
    expect(button(page, "Approve with these changes")).to_have_count(0)
    amount.hover()
    for _ in range(3):
        page.mouse.wheel(0, 120)
        amount.press("ArrowDown")
    press(page, "Review the changes")
    approve_edit(page)
    assert [each["amount"] for each in transfer.paid()] == [100]


def test_a_folded_edit_holds_the_plain_approval_until_it_is_discarded(page, transfer):
    press(page, "Edit")
    page.get_by_label("amount").fill("5")
    page.keyboard.press("Escape")
    expect(page.get_by_text("You have changes that are not sent")).to_be_visible()
    expect(button(page, "Approve")).to_be_disabled()
    press(page, "Discard the changes")
    assert transfer.paid() == []
    press(page, "Approve")
    expect(page.locator("#receipt")).to_contain_text("amount 25.5")
    assert [each["amount"] for each in transfer.paid()] == [25.5]


def test_a_reload_after_a_lost_reply_shows_the_same_escalation(page, client, transfer, settled):
    other = settled("payer", data={"order": "other"}, subject="bob@example.com")

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.route(f"**/inbox/{transfer.run.escalation_id}?seen=*", lose_the_reply)
    page.route("**/inbox/changes*", lambda route: route.abort())
    press(page, "Approve")
    expect(page.get_by_text("Reload the page to see whether this went through")).to_be_visible()
    page.reload()
    expect(page.locator("#outcome")).to_contain_text(f"Approved by {client.tenant}")
    expect(page.locator(".escalation")).to_contain_text(transfer.order)
    expect(button(page, "Approve")).to_have_count(0)
    assert len(transfer.paid()) == 1 and client.get(other.id).status == "escalated"


def test_enter_adds_no_line_break_and_all_errors_stand_beside_their_fields(page, transfer):
    press(page, "Edit")
    page.get_by_label("order").fill(" ")
    page.get_by_label("amount").fill("1,250")
    page.get_by_label("fee").fill("a lot")
    page.keyboard.press("Enter")
    expect(field(page, "order")).to_contain_text("Fill this in.")
    expect(field(page, "amount")).to_contain_text("Type 1250 for the larger, or 1.2500 for the smaller.")
    expect(field(page, "fee")).to_contain_text("Enter a number alone")

    page.get_by_label("amount").fill("25.5")
    page.get_by_label("fee").fill("1.00")
    page.get_by_label("order").fill(f"{transfer.order}-X29 ")
    page.keyboard.press("Enter")
    expect(page.locator("#review .new")).to_have_count(1)
    expect(page.locator(".field-error")).to_have_count(0)
    page.keyboard.press("Enter")  # once too often
    assert transfer.paid() == []
    approve_edit(page)
    assert [each["order"] for each in transfer.paid()] == [f"{transfer.order}-X29"]


def test_two_people_approve_the_same_arguments(page, page_for, console, client, settled):
    run = settled("treasury", client.tenant)
    ann, bob = (
        page_for(console.token("approve", client.tenant, name), console.url) for name in ("ann", "bob")
    )
    page.reload()
    expect(page.locator("#outcome")).to_contain_text("0 of 2 approvals. Only these may approve: ann, bob.")
    expect(button(page, "Approve")).to_have_count(0)

    bob.route("**/inbox/changes*", lambda route: route.abort())  # so that his page goes stale
    press(ann, "Edit")
    ann.get_by_label("cents").fill("9999")
    press(ann, "Review the changes")
    press(ann, "Approve with these changes")
    expect(ann.locator("#review .problem")).to_contain_text("forbids this call")
    ann.get_by_label("cents").fill("3000")
    press(ann, "Review the changes")
    approve_edit(ann)
    expect(ann.locator("#receipt")).to_contain_text("1 of 2 approvals (ann), so it stays open")
    expect(button(ann, "Approve")).to_have_count(0)
    expect(page.locator("#outcome")).to_contain_text("Someone has changed the arguments.")

    press(bob, "Approve")
    expect(bob.get_by_text("The arguments have changed since this page was drawn.")).to_be_visible()
    bob.reload()
    expect(bob.locator("#outcome tbody :is(th, td)")).to_have_text(["cents", "2500", "3000"])
    press(bob, "Approve")
    expect(bob.locator("#receipt")).to_contain_text("Approved with changes by ann and bob")
    client.wait(run.id, 60)
    assert [each["cents"] for each in console.effects.all("refund") if each["order_id"] == client.tenant] == [
        3000
    ]
