import pytest

from prao.testing import Call
from tests.support.runs import asked, calls, play

FREE = "tools: [{name: send, needs_approval: false}, tag, echo, get_order]"


def test_an_irreversible_write_asked_for_twice_is_made_once(harness, effects):
    script = [Call("send", to="a"), Call("tag", label="x"), Call("send", body="", to="a"), "Done."]
    run = play(harness(FREE, model=script))
    assert (run.calls[2].status, run.calls[2].ok, run.calls[2].result) == ("replayed", True, {"sent": True})
    assert len(effects.all("send")) == 1


def test_after_a_wait_the_same_write_is_a_new_one(harness, effects):
    h = harness(FREE, model=[Call("send", to="a"), Call("wait", timeout="1d"), Call("send", to="a"), "Done."])
    play(h, data={"to": "a"})
    h.advance("2d")
    assert len(effects.all("send")) == 2


def test_a_reversible_write_is_replayed_only_if_no_other_came_between(harness, effects):
    play(harness(FREE, model=[*(Call("tag", label=label) for label in "aaba"), "Done."]))
    assert effects.values("tag", "label") == ["a", "b", "a"]


def test_after_a_setback_a_second_write_to_the_same_target_needs_approval(harness, effects):
    script = [
        Call("send", to="a", body="1"),
        Call("get_order", order_id="missing"),
        Call("send", to="A", body="2"),
    ]
    h = harness(FREE, model=script)
    assert "already made the call" in asked(h, play(h, data={"to": ["a", "A"]})).summary
    assert len(effects.all("send")) == 1


@pytest.mark.parametrize(
    "values",
    [
        ["same"] * 4,
        ["refund policy", "Refund Policy", "what is the refund policy", "policy for refunds"],
        [["a", "b"], ["b", "a"], ["A", "b"], ["b", "A"]],
        ["ping", "pong"] * 4,
        [1, 2, 3] * 4,
    ],
)
def test_going_round_in_circles_escalates_as_stuck(harness, values):
    h = harness(FREE, model=[*(Call("echo", value=value) for value in values), "Done."])
    run = play(h)
    assert asked(h, run).reason == "stuck" and "echo" in asked(h, run).summary


@pytest.mark.parametrize(
    "values",
    [
        ["same"] * 3,
        [{"query": "orders", "page": page} for page in range(8)],
        [f"src/handlers/{name}.py" for name in ("user", "users", "order", "orders", "cart", "carts")],
        [f"weather in {city}" for city in ("Rome", "Paris", "Oslo", "Lima", "Cairo")],
        [f"the invoice number {number}" for number in range(6)],
    ],
)
def test_paging_and_reading_different_things_is_not_stuck(harness, values):
    run = play(harness(FREE, model=[*(Call("echo", value=value) for value in values), "Done."]))
    assert calls(run) == [("echo", "done")] * len(values) and run.status == "succeeded"


def test_a_playbook_may_repeat_itself(harness):
    h = harness("tools: [echo]\nplaybook: {steps: [{tool: echo, for_each: [1, 1, 1, 1, 1, 1]}]}")
    assert play(h).status == "succeeded"


def test_a_model_cannot_wait_its_way_out_of_a_setback(harness, effects):
    script = [Call("send", to="a"), Call("get_order"), Call("wait", timeout=0), Call("send", to="a")]
    h = harness(FREE, model=script)
    assert asked(h, play(h, data={"to": "a"})).reason == "approval"
    assert len(effects.all("send")) == 1


def test_a_repeatable_write_is_made_each_time_up_to_the_limit_on_repeats(harness):
    code = """
        from prao import tool

        @tool(effect="reversible", repeatable=True, kind="action", cost={"attention": 1, "reputation": 2})
        def nudge() -> None:
            "Nudge."
    """
    h = harness("tools: [nudge]\nlimits: {repeats: 2}", code=code, model=[Call("nudge")] * 3)
    run = play(h)
    assert (calls(run), asked(h, run).reason) == ([("nudge", "done")] * 2, "stuck")
    (offered,) = (tool.description for tool in h.prompts[0].tools if tool.name == "nudge")
    assert "attention" in offered and "reputation" in offered
