import pytest

from prao import InvalidInput
from prao.run.chat import ModelBusy, Reply, ToolRequest
from prao.testing import Call
from tests.support.runs import calls, entries, play

PRICES = {name: {"input": 1, "output": 1} for name in ("scripted:model", "openai:a", "openai:b", "openai:c")}


def costing(usd, value=None):
    said = (
        {"text": "Done."}
        if value is None
        else {"requests": [ToolRequest(tool="echo", args={"value": value})]}
    )
    return Reply(usd=usd, input_tokens=100, output_tokens=10, **said)


def shop_stats(h):
    return next(each for each in h.stats() if each.agent == "shop")


def test_a_run_stops_at_its_limit_in_dollars_and_keeps_its_state(harness):
    h = harness("tools: [echo]\nlimits: {usd: 1}", model=[costing(0.6, n) for n in range(5)], prices=PRICES)
    run = play(h)
    assert "limits.usd is 1" in run.failure.message
    assert (run.usage.usd, run.usage.input_tokens, calls(run)) == (1.2, 200, [("echo", "done")] * 2)


def test_the_daily_limit_spans_runs_and_comes_back_the_next_day(harness):
    h = harness("limits: {usd_per_day: 1}", model=lambda _: costing(1), prices=PRICES)
    h.advance(86_400 - h._now() % 86_400 + 60)
    assert play(h).status == "succeeded"
    assert "usd_per_day" in play(h).failure.message
    h.advance("1d")
    assert play(h).status == "succeeded"


def test_a_limit_in_dollars_on_a_model_with_no_price_is_an_error_at_load(harness):
    with pytest.raises(InvalidInput, match="PRAO_PRICES"):
        harness("model: openai:unheard-of\nlimits: {usd: 1}")


def test_an_unknown_price_is_never_reported_as_zero(harness):
    h = harness(model=[costing(None)])
    assert play(h).usage.usd is None and shop_stats(h).usd is None


def test_the_loop_falls_back_and_the_final_model_writes_the_answer(harness):
    script = [ModelBusy("503"), Call("echo"), "Rough.", "Polished."]
    h = harness("tools: [echo]\nmodel: {loop: openai:a, final: openai:b, fallback: [openai:c]}", model=script)
    run = play(h)
    assert [each["model"] for each in entries(h, run, "model_call")] == ["openai:c", "openai:a", "openai:b"]
    assert run.output == "Polished." and "Rough." in h.prompts[-1]


def test_stats_give_cost_per_resolved_job_and_what_went_wrong(harness):
    script = [costing(1), Call("get_order", order_id="missing"), costing(1), Call("escalate", summary="Hard")]
    h = harness("tools: [get_order]", model=script)
    for _ in range(3):
        play(h)
    stats = shop_stats(h)
    assert (stats.usd_per_resolved, stats.replans, stats.tool_errors) == (1, 1, 1)
    assert stats.escalation_rate == pytest.approx(1 / 3)


CACHED = """
    from itertools import count
    from prao import tool

    _looks = count(1)

    @tool(effect="read", cache="1h", cost={"usd": 0.25}, latency=3)
    def rate(currency: str) -> int:
        "Today's rate."
        return next(_looks)
"""


def test_a_read_is_cached_by_arguments_and_tenant_until_it_is_old(harness):
    config = """
        tools: [rate]
        playbook: {steps: [{id: r, tool: rate, args: {currency: "${signal.text}"}}],
           output: "${steps.r.result}"}
    """
    h = harness(config, code=CACHED)
    runs = [play(h, currency) for currency in ("EUR", "EUR", "GBP")]
    assert [(run.output, run.usage.usd) for run in runs] == [(1, 0.25), (1, 0), (2, 0.25)]
    assert play(harness(config, code=CACHED, tenant="acme"), "GBP").usage.usd == 0.25
    h.advance("61m")
    assert play(h, "EUR").usage.usd == 0.25


def test_the_planner_sees_each_tool_s_effect_cost_and_latency(harness):
    h = harness("tools: [rate]", code=CACHED, model=["Done."])
    play(h)
    assert h.prompts[0].tools[0].description == "Today's rate.\nEffect: read. Cost: usd 0.25. Latency: 3.0s."
