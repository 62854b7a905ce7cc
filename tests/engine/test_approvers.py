"""Approval by several people, edits that a rule forbids, and rules that are functions."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import pytest

from prao import Agent, Client, Conflict, InvalidInput, ToolContext, Unavailable
from tests.support.runs import answer, asked, play


@pytest.fixture
def paid():
    return []


@pytest.fixture
def define(paid):
    def make(**rules):
        shop = Agent("shop", memory=False)

        @shop.tool(effect="irreversible", **rules)
        def pay(ctx: ToolContext, amount: Decimal, to: str = "DE1") -> None:
            paid.append((amount, to, list(ctx.approvers)))

        @shop.playbook(on_divergence="fail")
        async def handle(run, data):
            await run.sleep(data.get("after", 0))
            await run.call(pay, data.get("amount", 80))

        return shop

    return make


def test_it_takes_two_different_people(harness_for, define, paid):
    h = harness_for(define(approvers=2))
    run = play(h)
    first = h.resolve(run.escalation_id, "approve", by="ann")
    assert (first.status, first.tally) == ("open", "1 of 2 approvals (ann)")
    for again in ("ann", " ANN ", None):
        with pytest.raises(InvalidInput, match="still open"):
            h.resolve(run.escalation_id, "approve", by=again)
    assert (h.wait(run.id).status, paid) == ("escalated", [])
    run = answer(h, run, "approve", by="bob")
    assert paid == [(80, "DE1", ["ann", "bob"])]
    assert run.calls[-1].approvers == ["ann", "bob"]


def test_an_edit_starts_the_count_again_with_the_editor_first(harness_for, define, paid):
    h = harness_for(define(approvers={"count": 2, "from": ["ann", "bob", "cy"]}))
    id = (run := play(h)).escalation_id
    with pytest.raises(InvalidInput, match="eve may not approve"):
        h.resolve(id, "approve", by="eve")
    h.resolve(id, "approve", by="ann", args={"to": "DE2"})
    edited = h.resolve(id, "approve", by="bob", args={"amount": 35})
    assert (edited.tally, edited.call.args) == ("1 of 2 approvals (bob)", {"amount": 35, "to": "DE2"})
    with pytest.raises(InvalidInput, match="edited since you saw"):
        h.resolve(id, "approve", by="cy", revision=1)
    answer(h, run, "approve", by="ann", args={"amount": 35}, revision=2)
    assert paid == [(35, "DE2", ["bob", "ann"])]


def test_of_many_at_once_exactly_two_count(harness_for, define, paid):
    h = harness_for(define(approvers=2))
    run = play(h)

    def approve(name):
        with suppress(Conflict, InvalidInput):
            return h.resolve(run.escalation_id, "approve", by=name) and name

    with ThreadPoolExecutor(8) as pool:
        counted = list(filter(None, pool.map(approve, "aaaabbcd")))
    h.wait(run.id)
    assert sorted(paid[0][2]) == sorted(set(counted)) == sorted(counted)
    assert len(counted) == 2


def test_a_count_that_is_raised_meanwhile_holds(harness_for, define, paid):
    h = harness_for(define())
    run = play(h)
    h.deploy(define(approvers=2))
    run = answer(h, run, "approve")
    assert (asked(h, run).approvals_needed, paid) == (2, [])


@pytest.mark.parametrize(
    ("rules", "told"),
    [
        ({"deny_when": "args.amount > 100"}, "`args.amount > 100` forbids"),
        ({"deny_when": lambda amount: amount > 100}, "forbids"),
        ({"quota": {"max": 100, "sum": lambda amount: amount, "by": lambda to: to}}, "The quota is 100"),
    ],
)
def test_an_edit_that_a_rule_forbids_leaves_the_escalation_open(harness_for, define, paid, rules, told):
    h = harness_for(define(**rules))
    run = play(h)
    with pytest.raises(InvalidInput, match=told):
        h.resolve(run.escalation_id, "approve", args={"amount": "100.01"})
    assert answer(h, run, "approve", args={"amount": "99.50"}).status == "succeeded"
    assert paid == [(Decimal("99.50"), "DE1", ["ann"])]


def test_with_no_worker_cel_is_checked_and_a_function_is_not_passed_over(harness_for, define):
    for rule, error in (("args.amount > 100", InvalidInput), (lambda amount: amount > 100, Unavailable)):
        h = harness_for(define(deny_when=rule))
        run = play(h)
        with Client(settings=h._settings) as client, pytest.raises(error, match="still open"):
            client.resolve(run.escalation_id, "approve", args={"amount": "500.00"})


def test_a_rule_that_is_a_function_fails_closed(harness_for, define, paid):
    assert (
        play(harness_for(define(needs_approval=lambda amount, ctx: ctx.agent != "shop"))).status
        == "succeeded"
    )
    assert play(harness_for(define(needs_approval=lambda amount: None))).status == "escalated"
    denied = play(harness_for(define(needs_approval=False, deny_when=lambda amount: 1 / 0)))
    assert (denied.calls[-1].status, len(paid)) == ("denied", 1)


def test_a_function_that_has_changed_under_a_run_sends_the_call_to_a_person(harness_for, define, paid):
    h = harness_for(define(needs_approval=lambda amount: amount > 100))
    same = play(h, data={"after": 60})
    changed = play(h, data={"after": 600})
    h.deploy(define(needs_approval=lambda amount: amount > 100))
    h.advance(100)
    h.deploy(define(needs_approval=lambda amount: amount > 1000))
    h.advance(1000)
    assert h.get(same.id).status == "succeeded"
    assert "has changed since this run began" in asked(h, h.get(changed.id)).summary
