"""A model cannot plan its way round a rule or a limit."""

import pytest

from prao.testing import Call, Finish

CHECKED_REFUND = """
    tools: [get_order, echo, {name: refund, needs_approval: "args.cents > %s"}]
    playbook:
      steps:
        - {id: order, tool: get_order, args: {order_id: "${signal.data.order}"}}
        - {id: lookup, tool: get_order, args: {order_id: missing}}
"""


def plan(*steps):
    return Call("submit_plan", steps=list(steps))


@pytest.mark.parametrize("order", ["1", "missing"], ids=["after it has run", "after it has failed"])
@pytest.mark.parametrize("cents", ["steps.order.result.cents", "steps['or' + 'der'].result.cents"])
def test_it_cannot_stand_in_for_a_step_that_a_rule_reads(harness, effects, order, cents):
    forged = {"id": "order", "tool": "echo", "args": {"value": {"cents": 90_000}}}
    refund = Call("refund", order_id=order, cents=90_000)
    h = harness(CHECKED_REFUND % cents, model=[plan(forged), refund, Finish()])
    run = h.wait(h.submit("shop", data={"order": order}).id)

    assert effects.all("refund") == []
    assert h.escalation(run.escalation_id).reason == "approval"


def test_nor_for_one_that_done_when_reads_though_it_may_make_that_call_again(harness):
    config = """
        tools: [get_order]
        playbook: {steps: [{id: order, tool: get_order, args: {order_id: missing}}]}
        done_when: steps.order.ok
    """
    forged = {"id": "order", "tool": "note", "args": {"text": "Found it."}}
    honest = {"id": "order", "tool": "get_order", "args": {"order_id": "1"}}
    h = harness(config, model=[plan(forged), Finish("Forged"), plan(honest), Finish("Found")])

    assert h.wait(h.submit("shop").id).output == "Found"


def test_its_own_events_buy_it_no_new_replans(harness):
    def round_trip(number):
        ping = {"type": f"ping.{number}"}
        return [Call("emit", **ping), Call("wait", event=ping["type"]), Call(f"nothing{number}")]

    h = harness("tools: [emit]", model=[*map(round_trip, range(6)), Finish()])
    run = h.wait(h.submit("shop").id)

    assert (run.status, run.replans) == ("escalated", 3)


def test_a_long_name_does_not_swell_its_prompt(harness):
    h = harness(model=[Call("x" * 100_000), Finish()])
    h.wait(h.submit("shop").id)

    assert len(h.prompts[1].user) < 5_000


def test_it_cannot_have_a_pattern_of_its_own_matched(harness):
    backtracking = Call("judge", question="Which?", schema={"type": "string", "pattern": "(a+)+$"})
    h = harness(model=[backtracking, Finish("aaa"), Finish()])
    (call,) = h.wait(h.submit("shop").id).calls

    assert "may hold no `pattern`" in call.error
