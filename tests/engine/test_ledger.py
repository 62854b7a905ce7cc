"""What becomes of a write whose worker dies, whose tool raises, or whose time runs out."""

import threading

import pytest

from prao import RetryLater, ToolError
from prao.base import fault_points
from prao.base.errors import RedisUnavailable
from prao.testing import Call, Finish
from tests.support.runs import answer, asked, calls, entries, play
from tests.support.waiting import until

ARGS = {"refund": "{order_id: '7'}", "send": "{to: ann}", "pay": "{account: ann}"}


def one_write(tool, more=""):
    return f"""
        tools: [{{name: {tool}, needs_approval: false}}]
        playbook: {{on_divergence: fail, steps: [{{id: w, tool: {tool}, args: {ARGS[tool]}}}],
           output: "${{steps.w.result}}"}}
        {more}
    """


def test_an_idempotent_write_is_called_again_with_the_same_key(harness, effects):
    h = harness(one_write("refund"))
    h.crash_at("act.after_call")
    assert play(h).output == {"refunded": 100}
    first, second = effects.values("refund_call", "key")
    assert first == second
    play(h)
    assert len(set(effects.values("refund", "key"))) == 2


def test_a_key_is_not_relied_on_after_23_hours(harness, effects):
    h = harness(one_write("refund"))
    h.crash_at("act.after_call")
    run = h.submit("shop")
    h.work()
    h._move_clock_to(h._now() + 24 * 3_600)  # as if no worker had been up
    assert asked(h, h.wait(run.id)).reason == "uncertain"
    assert len(effects.all("refund_call")) == 1


def test_reconcile_finds_a_write_that_happened(harness, effects):
    h = harness(one_write("pay"))
    h.crash_at("act.after_call")
    assert (play(h).output, len(effects.all("pay"))) == ({"paid": "ann"}, 1)


def test_a_result_in_the_ledger_needs_no_second_call(harness, effects):
    h = harness(one_write("send"))
    h.crash_at("act.after_result")
    assert (play(h).output, len(effects.all("send"))) == ({"sent": True}, 1)


@pytest.mark.parametrize(
    ("point", "action", "result"),
    [("act.after_call", "happened", "seen"), ("act.after_intent", "did_not_happen", {"sent": True})],
)
def test_a_write_that_cannot_be_checked_goes_to_a_person(harness, effects, point, action, result):
    h = harness(one_write("send", "escalation: {expires: 1h}"))
    h.crash_at(point)
    run = play(h)
    h.advance("9d")
    assert (asked(h, run).reason, asked(h, run).status, calls(run)) == (
        "uncertain",
        "open",
        [("send", "uncertain")],
    )
    run = answer(h, run, action, value="seen")
    assert (run.output, run.replans, len(effects.all("send"))) == (result, 0, 1)


def _raising(*errors, then):
    left = list(errors)

    def stand_in(**_):
        if left:
            raise left.pop(0)
        return then

    return stand_in


def test_an_unexpected_exception_leaves_a_write_uncertain(harness):
    h = harness(one_write("send"), tools={"send": _raising(OSError("reset by peer"), then="again")})
    escalation = asked(h, play(h))
    assert escalation.reason == "uncertain" and "reset by peer" in escalation.summary


def test_a_write_that_raised_and_that_reconcile_does_not_find_is_made_again(harness):
    h = harness(one_write("pay"), tools={"pay": _raising(OSError("reset"), then="again")})
    assert play(h).output == "again"


def test_tool_error_says_that_nothing_happened(harness):
    h = harness(one_write("send"), tools={"send": _raising(ToolError("No such mailbox."), then="again")})
    run = play(h)
    assert (calls(run), run.calls[0].error) == ([("send", "failed")], "No such mailbox.")


def test_retry_later_backs_off_with_no_model_call(harness):
    stand_in = _raising(RetryLater("Busy.", after="10m"), then="sent")
    h = harness(
        "tools: [{name: send, needs_approval: false}]",
        model=[Call("send", to="a"), Finish()],
        tools={"send": stand_in},
    )
    run = h.submit("shop")
    h.advance("9m")
    assert "Busy." in h.get(run.id).waiting_for
    h.advance("9m")
    run = h.get(run.id)
    assert (calls(run), run.replans, run.usage.model_calls) == ([("send", "done")], 0, 2)


def test_retries_are_capped(harness, effects):
    h = harness("tools: [busy]\nplaybook: {on_divergence: fail, steps: [{tool: busy, args: {times: 9}}]}")
    assert "Gave up after 2 retries" in play(h).failure.message
    assert len(effects.all("busy")) == 3


def _nested(depth):
    return [_nested(depth - 1)] if depth else []


@pytest.mark.parametrize(
    ("function", "told"),
    [
        (lambda value: 1 / 0, "ZeroDivisionError"),
        (_raising(SystemExit(3), then=None), "SystemExit"),
        (lambda value: object(), "JSON"),
        (lambda value: "x" * (11 << 20), "10 MiB"),
        (lambda value: _nested(80), "nested"),
    ],
)
def test_a_read_that_raises_or_returns_something_odd_is_a_plain_failure(harness, function, told):
    h = harness(
        "tools: [echo]\nplaybook: {on_divergence: fail, steps: [{tool: echo}]}", tools={"echo": function}
    )
    assert told in play(h).calls[0].error


def test_a_write_that_returns_something_odd_has_still_been_made(harness):
    h = harness(one_write("send"), tools={"send": lambda **_: object()})
    assert calls(play(h)) == [("send", "done")]


SLOW = """
    from prao import tool

    @tool(effect="irreversible", targets=[], timeout=0.05)
    def wire() -> str:
        "Slow."

    @wire.reconcile
    def _not_yet():
        return None

    @tool(effect="read", timeout=0.01, retries=0)
    def look(n: int = 0) -> str:
        "Slow."

    @tool(effect="read")
    async def fetch() -> str:
        "Asynchronous."
        return "fetched"
"""


def test_a_write_that_times_out_is_not_repeated_and_its_late_result_closes_the_question(harness):
    release = threading.Event()
    h = harness(
        """
        tools: [{name: wire, needs_approval: false}]
        playbook: {steps: [{id: w, tool: wire}], output: "${steps.w.result}"}
        """,
        code=SLOW,
        tools={"wire": lambda: release.wait(60) and "landed"},
    )
    run = play(h)
    assert "could still land" in asked(h, run).summary
    release.set()
    until(lambda: h.work() or h.get(run.id).status == "succeeded")
    assert (h.get(run.id).output, asked(h, run).status, len(entries(h, run, "write"))) == (
        "landed",
        "withdrawn",
        1,
    )


def test_threads_that_hang_are_capped_and_other_tools_go_on(harness):
    release, started = threading.Event(), []
    h = harness(
        """
        tools: [look, fetch]
        playbook:
          steps:
            - {tool: look, for_each: signal.data.n, args: {n: "${item}"}, on_error: continue}
            - {id: f, tool: fetch}
          output: ${steps.f.result}
        """,
        code=SLOW,
        tools={"look": lambda n: started.append(n) or release.wait(60)},
    )
    run = play(h, data={"n": list(range(80))})
    release.set()
    assert run.output == "fetched" and len(started) <= 48
    assert "timeout" in run.calls[0].error and "still hang" in run.calls[79].error


def test_a_step_that_kills_its_worker_three_times_goes_to_a_person(harness):
    h = harness(one_write("send"))
    h.crash_at("reason.before_commit", times=3)
    run = play(h)
    assert asked(h, run).reason == "crashed"
    assert answer(h, run, "retry").status == "succeeded"


def test_cancel_never_makes_a_write_that_was_only_intended(harness, effects):
    h = harness(one_write("refund"))
    h.crash_at("act.after_intent")
    run = h.submit("shop")
    h.work()
    h.cancel(run.id)
    run = h.wait(run.id)
    assert (run.status, calls(run), effects.all()) == ("cancelled", [("refund", "uncertain")], [])


def test_a_retried_run_keeps_its_effects(harness, effects):
    h = harness(
        """
        tools: [{name: send, needs_approval: false}, echo]
        playbook: {on_divergence: fail, steps: [{tool: send, args: {to: ann}}, {tool: echo}]}
        """,
        tools={"echo": _raising(ToolError("Down."), then="up")},
    )
    run = play(h)
    assert h.retry(run.id).id == run.id
    assert (h.wait(run.id).status, len(effects.all("send"))) == ("succeeded", 1)


def test_a_write_whose_service_is_not_connected_is_a_draft(harness):
    code = """
        from prao import tool

        @tool(effect="irreversible", requires=["token"])
        def post(text: str) -> None:
            "Post."
            raise AssertionError("called")
    """
    h = harness(
        """
        settings: {token: {env: UNSET_IN_TESTS}}
        tools: [{name: post, quota: {max: 0}}]
        playbook: {steps: [{tool: post, args: {text: Hi}}]}
        """,
        code=code,
    )
    (call,) = play(h).calls
    assert (call.status, call.ok, call.result["draft"]) == ("drafted", False, {"text": "Hi"})


def test_cancel_asks_reconcile_about_a_write_that_raised(harness):
    code = """
        from prao import tool

        @tool(effect="irreversible", targets=[])
        def pay() -> str:
            "Pay."
            raise OSError("The line was cut.")

        pay.reconcile(lambda: "paid")
    """
    h = harness("tools: [{name: pay, needs_approval: false}]\nplaybook: {steps: [{tool: pay}]}", code=code)
    run = h.submit("shop")
    while not h.get(run.id).usage.tool_calls:
        assert h.step()
    h.cancel(run.id)
    run = h.wait(run.id)
    assert (run.status, [(call.status, call.result) for call in run.calls]) == (
        "cancelled",
        [("done", "paid")],
    )


def test_redis_going_away_as_a_result_is_recorded_does_not_fail_the_run(harness, effects, monkeypatch):
    h = harness(
        "tools: [{name: pay, needs_approval: false}]\nplaybook: {steps: [{tool: pay, args: {account: a}}]}"
    )

    def away():
        monkeypatch.delitem(fault_points.armed, "act.after_call")
        raise RedisUnavailable("Redis did not answer.")

    monkeypatch.setitem(fault_points.armed, "act.after_call", away)
    assert play(h).status == "succeeded"
    assert len(effects.all("pay")) == 1
