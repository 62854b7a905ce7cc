from itertools import count

import pytest

from prao import Client
from prao.run.chat import ModelBusy, ModelRefused, Reply, ToolRequest
from prao.testing import Call, Finish
from tests.support.runs import answer, asked, calls, entries, plan, play


def test_the_model_calls_tools_and_sees_their_results_as_data(harness):
    h = harness(
        "instructions: Be kind.\ntools: [get_order]", model=[Call("get_order", order_id="7"), "Paid."]
    )
    run = play(h, "Is it paid?")
    assert (run.status, run.output, run.replans, run.usage.model_calls) == ("succeeded", "Paid.", 0, 2)
    first, second = h.prompts
    assert (first.system, first.tools) == (second.system, second.tools)
    assert "Be kind." in first.system and "Is it paid?" not in first.system
    assert '"cents":2500' in second.user


def test_native_arguments_are_taken_literally(harness):
    h = harness("tools: [echo]\nsettings: {x: 1}", model=[Call("echo", value="${settings.x}"), "ok"])
    assert play(h).calls[0].result == "${settings.x}"


def test_a_submitted_plan_branches_with_no_further_model_call(harness, effects):
    steps = plan(
        {"id": "order", "tool": "get_order", "args": {"order_id": "7"}},
        {"tool": "tag", "when": "steps.order.result.cents > 9000", "args": {"label": "large"}},
        {"tool": "tag", "args": {"label": "${steps.order.result.status}"}},
        {"tool": "finish", "args": {"output": "tagged"}},
    )
    run = play(harness("tools: [get_order, tag]", model=[steps]))
    assert (run.output, run.usage.model_calls, effects.values("tag", "label")) == ("tagged", 1, ["paid"])


def test_with_no_model_a_run_that_needs_planning_says_so(harness):
    h = harness("tools: [echo]")
    escalation = asked(h, play(h))
    assert escalation.reason == "no_model" and "PRAO_MODEL" in escalation.summary


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (Reply(), "empty"),
        (Reply(text="I will", cut_off=True), "cut off"),
        (Reply(requests=[ToolRequest(tool="echo", malformed='{"value": ')]), "not a JSON object"),
        (Call("ecko"), "Did you mean"),
        (Call("tag", label="unlisted"), "no tool"),
        (Call("delegate", agent="shop"), "no tool"),
        (Call("get_order", order=7), "order_id"),
        (Call("get_order", order_id="missing"), "There is no order"),
        (plan(), "no steps"),
        (plan(*[{"tool": "echo"}] * 101), "limit is 100"),
        (plan({"tool": "echo", "when": "1 +"}), "not valid CEL"),
        (plan({"tool": "echo", "when": "[1].all(x, x > 0)"}), "only macro"),
        (plan({"tool": "echo", "when": "true || " * 70 + "true"}), "500 characters"),
    ],
)
def test_a_bad_reply_is_one_replan_and_the_model_is_told(harness, effects, reply, told):
    h = harness("tools: [echo, get_order]", model=[reply, "Sorry."])
    run = play(h)
    assert (run.status, run.replans, effects.all()) == ("succeeded", 1, [])
    assert told in h.prompts[1].user.partition("## What went wrong")[2]


def test_a_divergence_drops_the_rest_of_the_plan(harness, effects):
    script = [[Call("get_order", order_id="missing"), Call("tag", label="never")], "Sorry."]
    assert play(harness("tools: [get_order, tag]", model=script)).status == "succeeded"
    assert effects.all() == []


def _always_missing():
    numbers = count()
    return lambda prompt: (
        "Found." if "Use order 7" in prompt else Call("get_order", order_id=f"missing{next(numbers)}")
    )


def test_the_fourth_divergence_opens_the_breaker_and_guidance_starts_a_new_cycle(harness):
    h = harness("tools: [get_order]", model=_always_missing())
    run = play(h, "Find my order")
    escalation = asked(h, run)
    assert (escalation.reason, run.replans, len(h.prompts)) == ("breaker", 3, 4)
    assert escalation.actions == ["retry", "finish", "abort"]
    assert "Find my order" in escalation.summary and "There is no order missing3" in escalation.summary
    run = answer(h, run, "retry")
    assert (asked(h, run).reason, run.replans) == ("breaker", 6)
    assert answer(h, run, "retry", note="Use order 7").output == "Found."


def test_a_plan_that_works_in_between_does_not_reset_the_breaker(harness):
    script = [
        call for n in range(4) for call in (Call("echo", value=n), Call("get_order", order_id=f"missing{n}"))
    ]
    h = harness("tools: [get_order, echo]", model=script)
    assert asked(h, play(h)).reason == "breaker"


def test_a_model_cannot_buy_replans_by_waiting(harness):
    script = [
        call
        for n in range(4)
        for call in (Call("wait", timeout=n + 1), Call("get_order", order_id=f"missing{n}"))
    ]
    h = harness("tools: [get_order]", model=script)
    run = play(h)
    h.advance("1m")
    assert asked(h, h.get(run.id)).reason == "breaker"


def test_done_is_checked_in_code(harness):
    h = harness(
        """
        tools: [tag]
        output_schema: {type: object, required: [n]}
        done_when: calls.exists(c, c.tool == 'tag' && c.ok)
        """,
        model=[Finish({"n": 1}), Call("tag", label="a"), Finish({}), Finish({"n": 1})],
    )
    run = play(h)
    assert (run.output, run.replans) == ({"n": 1}, 2)
    assert "done_when is false" in h.prompts[1] and "output_schema" in h.prompts[3]


def _never_done():
    numbers = count()
    return lambda _: Call("echo", value=next(numbers))


@pytest.mark.parametrize(("limit", "value"), [("model_calls", 2), ("tool_calls", 2), ("tokens", 600)])
def test_a_limit_fails_the_run_with_its_state_and_retry_gives_one_more_allowance(harness, limit, value):
    h = harness(f"tools: [echo]\nlimits: {{{limit}: {value}}}", model=_never_done())
    run = play(h)
    assert run.failure.reason == "limit" and f"limits.{limit}" in run.failure.message
    assert 0 < len(run.calls) <= (2 if value == 2 else 4)
    h.retry(run.id)
    again = h.wait(run.id)
    assert again.failure.reason == "limit"
    assert again.calls[: len(run.calls)] == run.calls and len(run.calls) < len(again.calls) <= 2 * len(
        run.calls
    )


def test_on_limit_can_escalate(harness):
    h = harness("tools: [echo]\nlimits: {model_calls: 1, on_limit: escalate}", model=[Call("echo"), "Done."])
    run = play(h)
    assert asked(h, run).reason == "limit"
    assert answer(h, run, "retry").output == "Done."


def test_the_time_limit_counts_work_and_not_waiting(harness, effects):
    h = harness("""
        tools: [slow_read]
        limits: {time: 1}
        playbook:
          steps:
            - {tool: wait, args: {timeout: 5d}}
            - {tool: slow_read, on_error: continue}
            - {tool: note, args: {text: late}}
    """)
    run = play(h)
    h.advance("5d")
    effects.open_gate()
    run = h.get(run.id)
    assert (run.failure.reason, calls(run)) == ("limit", [("wait", "done"), ("slow_read", "failed")])


def test_a_busy_provider_is_tried_again_after_its_delay_with_no_replan(harness):
    h = harness(model=[ModelBusy("429", after=120), "Done."])
    run = h.submit("shop")
    h.advance("100s")
    assert "429" in h.get(run.id).waiting_for and len(h.prompts) == 1
    h.advance("100s")
    run = h.get(run.id)
    assert (run.output, run.replans, run.usage.model_calls) == ("Done.", 0, 1)


def test_a_provider_that_refuses_goes_to_a_person_and_the_run_keeps_its_state(harness):
    h = harness("tools: [echo]", model=[Call("echo", value=1), ModelRefused("The key is wrong."), "Done."])
    run = play(h)
    assert "The key is wrong." in asked(h, run).summary
    assert calls(answer(h, run, "retry")) == [("echo", "done")]


def test_a_large_result_is_cut_and_can_be_paged(harness):
    text = "a" * 4_500 + "NEEDLE" + "b" * 50_000
    script = [Call("echo"), Call("read_result", call="c1", offset=4_000), "Found."]
    h = harness("tools: [echo]", model=script, tools={"echo": lambda value: text})
    run = play(h)
    assert run.calls[0].result == text
    assert "NEEDLE" not in h.prompts[1] and "read_result" in h.prompts[1].user
    assert "NEEDLE" in h.prompts[2] and len(h.prompts[2].user) < 12_000


def test_the_trace_keeps_each_prompt_as_it_was_sent(harness):
    h = harness("tools: [echo]", model=[Call("echo", value=1), "Done."])
    run = play(h)
    assert Client.prompts(h, run.id) == h.prompts
    assert len(entries(h, run, "model_call")) == 2


def test_a_read_that_the_time_limit_cuts_short_ends_the_run_at_that_limit(harness, effects):
    h = harness("tools: [slow_read]\nlimits: {time: 0.5}\nplaybook: {steps: [{tool: slow_read}]}")
    run = play(h)
    effects.open_gate()
    assert (run.status, run.failure.reason, run.replans) == ("failed", "limit", 0)
    assert h.wait(h.retry(run.id).id).status == "succeeded"
