import pytest

from tests.support.runs import answer, asked, calls, play


def refunds(quota):
    return f"""
        tools: [{{name: refund, needs_approval: false, quota: {{{quota}}}}}]
        playbook:
          on_divergence: fail
          steps: [{{tool: refund,
             args: {{order_id: "${{signal.data.id}}", cents: "${{signal.data.cents}}"}}}}]
    """


BY_ORDER = "sum: args.cents, max: 100, per: 30d, by: args.order_id"


def refund(h, cents, order="A-1"):
    return play(h, data={"id": order, "cents": cents})


def test_a_refund_cannot_be_split_to_get_under_a_limit(harness, effects):
    h = harness(refunds(BY_ORDER))
    for cents, order in [(60, "A-1"), (60, " a-1"), (-50, "A-1"), (40, "A-1"), (1, "A-1"), (100, "B-2")]:
        refund(h, cents, order)
    assert effects.values("refund", "cents") == [60, 40, 100]


def test_a_quota_comes_back_after_its_period(harness):
    h = harness(refunds(BY_ORDER))
    refund(h, 100)
    h.advance("29d")
    assert "100 is used" in refund(h, 1).calls[0].error
    h.advance("2d")
    assert refund(h, 100).status == "succeeded"


def test_over_ask_goes_to_a_person_whose_approval_still_counts(harness):
    h = harness(refunds(f"{BY_ORDER}, over: ask"))
    run = refund(h, 150)
    assert "quota" in asked(h, run).summary
    assert answer(h, run, "approve").status == "succeeded"
    assert refund(h, 1).status == "escalated"


def test_the_quota_is_checked_after_the_approval(harness, effects):
    h = harness(refunds("max: 1").replace("needs_approval: false, ", ""))
    first, second = refund(h, 1), refund(h, 2)
    assert [answer(h, run, "approve").status for run in (second, first)] == ["succeeded", "failed"]
    assert effects.values("refund", "cents") == [2]


def test_a_tool_error_gives_the_share_back_and_an_uncertain_outcome_keeps_it(harness):
    h = harness(refunds("max: 1"))
    assert calls(refund(h, 13)) == [("refund", "failed")]
    h.crash_at("act.after_intent")
    run = h.submit("shop", data={"id": "7", "cents": 1})
    h.work()
    h.cancel(run.id)
    assert calls(h.wait(run.id)) == [("refund", "uncertain")]
    assert calls(refund(h, 1)) == [("refund", "denied")]


def test_a_write_that_is_made_again_after_a_crash_takes_its_share_once(harness):
    h = harness(refunds(BY_ORDER))
    h.crash_at("act.after_call")
    assert refund(h, 50).status == refund(h, 50).status == "succeeded"


def test_each_tenant_has_a_quota_of_its_own(harness):
    assert [refund(harness(refunds("max: 1"), tenant=tenant), 1).status for tenant in "aba"] == [
        "succeeded",
        "succeeded",
        "failed",
    ]


@pytest.mark.parametrize("quota", ["max: 9, sum: signal.data.absent", "max: 9, sum: args.order_id"])
def test_a_quota_that_cannot_be_worked_out_denies(harness, quota):
    assert calls(refund(harness(refunds(quota)), 1)) == [("refund", "denied")]
