from itertools import count, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prao.run.chat import ModelBusy, PromptTooLong, Reply, ToolRequest
from prao.testing import Call, Finish
from tests.support.runs import asked, entries, plan, play


def tokens(prompt):
    return (len(str(prompt)) + len(str([tool.model_dump() for tool in prompt.tools]))) / 4


def check_pairing(prompt):
    """As providers require: each call has one result, straight after its reply, and ids are not doubled."""
    owed, ids = [], []
    for message in prompt.messages:
        if message.role == "result":
            assert message.answers == owed.pop(0)
        else:
            assert not owed
            owed = [request.id for request in message.requests]
            ids += owed
    assert not owed and len(set(ids)) == len(ids)
    assert prompt.messages[0].role == prompt.messages[-1].role == "user"


def test_results_fetched_together_all_appear(harness):
    script = [[Call("echo", value=n) for n in range(8)], "Done."]
    h = harness("tools: [echo]", model=script, tools={"echo": lambda value: "x" * 5_000 + f"end-{value}"})
    play(h)
    assert all(f"end-{n}" in h.prompts[1] for n in range(8))


def test_each_request_is_the_start_of_the_next_and_the_reply_comes_back_whole(harness):
    first = Reply(text="Let me look.", requests=[ToolRequest(tool="echo")], native={"thinking": "signed"})
    h = harness("tools: [echo]", model=[first, ModelBusy("429"), Call("echo", value=2), "Done."])
    run = play(h)
    sent = h.prompts(run.id)
    for before, after in pairwise(sent):
        assert after.messages[: len(before.messages)] == before.messages and after.user.startswith(
            before.user
        )
    (reply, _) = (message for message in sent[-1].messages if message.role == "model")
    assert (reply.text, reply.native) == ("Let me look.", {"thinking": "signed"})
    assert [reply.text for reply in h.replies(run.id)] == ["Let me look.", "", "Done."]


def test_a_submitted_plan_is_one_call_whose_result_tells_what_its_steps_did(harness):
    steps = plan(
        {"tool": "echo", "args": {"value": "one"}},
        {"tool": "get_order", "args": {"order_id": "missing"}},
        {"id": "last", "tool": "note", "args": {"text": "never"}},
    )
    h = harness("tools: [echo, get_order]", model=[steps, "Done."])
    play(h)
    (result,) = (message for message in h.prompts[1].messages if message.role == "result")
    assert all(part in result.text for part in ('"one"', "There is no order", "Not reached: last"))


def test_a_long_run_stays_under_its_ceiling_and_keeps_what_must_stay(harness):
    numbers = count()

    def model(prompt):
        n = next(numbers)
        if n == 120:
            return Call("read_result", call="c2")
        if n % 10 == 0:
            return Call("decide", key=f"file-{n}", ruling=f"ruling-{n}.")
        return Call("note", text="a finding") if n == 5 else Call("echo", value=n) if n < 120 else "Done."

    config = "tools: [echo]\nlimits: {context: 8000, model_calls: 200}"
    h = harness(config, model=model, tools={"echo": lambda value: f"result-{value}. " + "x" * 500})
    run = play(h, "The request.")
    assert run.status == "succeeded" and max(map(tokens, h.prompts)) < 8_000
    kept = ["The request.", "a finding", *(f"ruling-{n}." for n in range(0, 120, 10))]
    assert all(each in h.prompts[-2] for each in kept)
    assert "result-1." not in h.prompts[-2] and "result-1." in h.prompts[-1]
    cuts = sum(not after.user.startswith(before.user) for before, after in pairwise(h.prompts))
    assert 0 < cuts == len(entries(h, run, "compacted")) < 15
    assert "to read it again: read_result" in h.prompts[-1] and h.prompts(run.id) == h.prompts


def test_the_ceiling_is_judged_by_the_provider_s_count_where_that_is_larger(harness):
    numbers = count()

    def model(prompt):
        n, reported = next(numbers), int(tokens(prompt) * 4)
        requests = [ToolRequest(tool="echo", args={"value": n})] if n < 20 else []
        return Reply(text="On.", requests=requests, input_tokens=reported)

    h = harness(
        "tools: [echo]\nlimits: {context: 20000}", model=model, tools={"echo": lambda value: "x" * 2_000}
    )
    run = play(h)
    assert max(call["input_tokens"] for call in entries(h, run, "model_call")) <= 20_000


def test_a_request_that_the_provider_finds_too_long_is_cut_and_sent_again(harness):
    numbers = count()

    def model(prompt):
        if tokens(prompt) > 6_000:
            return PromptTooLong("Too long.")
        n = next(numbers)
        return Call("echo", value=n) if n < 20 else "Done."

    run = play(harness("tools: [echo]", model=model, tools={"echo": lambda value: "x" * 2_000}))
    assert (run.output, run.escalation_id) == ("Done.", None)


def test_a_provider_that_finds_everything_too_long_goes_to_a_person(harness):
    h = harness(model=lambda _: PromptTooLong("Too long."))
    assert "Too long." in asked(h, play(h)).summary


def test_a_ceiling_that_nothing_fits_under_says_so(harness):
    h = harness("limits: {context: 100}", model=["Never."])
    assert "limits.context" in play(h).failure.message and not h.prompts


def test_a_job_that_fitted_the_default_limit_on_tokens_still_does(harness):
    script = [*(Call("echo", value=n) for n in range(40)), "Done."]
    run = play(harness("tools: [echo]", model=script, tools={"echo": lambda value: "x" * 3_000}))
    assert run.status == "succeeded" and run.usage.input_tokens > 200_000


@pytest.mark.parametrize("point", ["reason.before_commit", "act.before_publish", "act.after_claim"])
def test_a_run_killed_between_a_reply_and_its_calls_does_not_ask_again(harness, effects, point):
    h = harness("tools: [tag]", model=[Call("tag", label="a"), "Done."])
    h.crash_at(point)
    run = play(h)
    assert (run.output, run.usage.model_calls, len(h.prompts)) == ("Done.", 2, 2)
    assert effects.values("tag", "label") == ["a"] and len(h.prompts(run.id)) == 2


_CALLS = st.one_of(
    st.builds(lambda size: Call("echo", value=size), st.integers(0, 20_000)),
    st.just(Call("get_order", order_id="missing")),
    st.just(Call("nothing")),
)
_LINES = st.one_of(
    st.lists(_CALLS, min_size=1, max_size=12),
    st.sampled_from([Reply(), plan({"tool": "echo", "args": {"value": 9}}), plan(), Finish("ok"), "ok"]),
)


def test_whatever_a_model_does_every_request_is_well_formed_and_under_the_ceiling(harness):
    script, subjects = [], count()
    config = "conversation: true\ntools: [echo, get_order]\nlimits: {context: 5000, replans: 50, repeats: 50}"
    model = lambda _: script.pop(0) if script else "ok"  # noqa: E731
    h = harness(config, model=model, tools={"echo": lambda value: "é" * value})

    @settings(max_examples=15)
    @given(st.lists(_LINES, min_size=4, max_size=10))
    def converse(lines):
        script[:], subject = lines, str(next(subjects))
        h.prompts.clear()
        while script:
            assert play(h, "Go on.", subject=subject).status == "succeeded"
        for prompt in h.prompts:
            check_pairing(prompt)
            assert tokens(prompt) <= 5_000

    converse()
