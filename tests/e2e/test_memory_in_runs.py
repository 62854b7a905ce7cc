"""What runs remember, on the real loop."""
# ruff: noqa: F811

import json
from contextlib import ExitStack

import pytest

from prao.run.chat import ModelBusy, Reply
from prao.testing import Call, Finish, Harness
from tests.support.memory_rig import embeddings  # noqa: F401
from tests.support.memory_shop import clerk, job, write_shop


@pytest.fixture
def shop(tmp_path, embeddings):
    with ExitStack() as stack:

        def start(model, memory="true", more="", **options):
            options |= {"embedding_model": "words-64", "embedding_url": embeddings.url}
            return stack.enter_context(Harness(write_shop(tmp_path, memory, more), model=model, **options))

        yield start


def run(h, text="Hello", **given):
    done = h.wait(h.submit("shop", text, **given).id)
    h.drain()
    return done


def test_a_later_run_about_the_subject_sees_actions_facts_and_procedures(shop):
    first = [
        Call("get_order", order_id="12"),
        Call("remember", entity="Ann", predicate="prefers", value="store credit"),
        Call("learn_procedure", name="Kettles", triggers=["kettle"], steps=["Ask for a photograph"]),
    ]
    h = shop([*first, Finish("Noted"), Finish("Hello"), Finish("Hello")])
    h.wait(h.submit("shop", "About order 12", subject="ann").id)
    again = h.wait(h.submit("shop", "My kettle from order 12", subject="ann").id)
    h.wait(h.submit("shop", "My kettle from order 12", subject="bob").id)
    remembered = ["get_order(order_id='12')", "store credit", "Ask for a photograph"]
    assert [text in h.prompts[-2].user for text in remembered] == [True] * 3
    assert [text in h.prompts[-1].user for text in remembered] == [False] * 3
    assert not any(text in h.prompts[-2].system for text in remembered)
    [recalled] = [entry.data for entry in h.trace(again.id) if entry.type == "recalled"]
    assert recalled["episodes"][0]["score"] > 0
    assert h.memory("shop").procedures()[0].uses == 1


def test_an_action_is_recorded_with_its_expectation_and_its_confidence_is_scored(shop):
    predicted = "expect: result.status == 'paid', confidence: 0.9"
    steps = "[{tool: get_order, args: {order_id: '${signal.text}'}, " + predicted + "}]"
    h = shop(None, more=f"playbook: {{on_divergence: fail, steps: {steps}}}")
    for order in ("11", "19", "29", "39"):
        run(h, order)
    [episode] = h.memory("shop").recall("", where={"outcome": "worked"})
    assert "Expected: result.status == 'paid'" in episode.text and '"cents":77' in episode.text
    [scored] = h.memory("shop").calibration()
    assert (scored.strategy, scored.count, scored.stated, scored.measured) == ("get_order", 4, 0.9, 0.25)
    h.advance("40d")
    h.drain()
    assert sorted(episode.count for episode in h.memory("shop").recall("")) == [1, 3]
    assert [(r.value, r.count) for r in h.memory("shop").rates("tool", outcome="worked")] == [
        ("get_order", 4)
    ]


def test_a_ruling_at_file_40_is_in_the_prompt_at_file_300_which_is_under_the_ceiling(shop):
    def read(number):
        return Call("get_order", order_id=str(1000 + number))

    ruling = Call("decide", key="eval", ruling="eval() under tests/ is no finding", reason="It never ships")
    script = [*map(read, range(1, 41)), ruling, *map(read, range(41, 301)), Finish("Audited")]
    h = shop(script, more="limits: {model_calls: 400, tokens: 10000000, context: 8000}")
    assert run(h, "Audit the files").status == "succeeded"
    at_300 = str(h.prompts[301])
    assert "eval() under tests/ is no finding" in at_300 and "1300" in at_300
    assert max(len(str(prompt)) for prompt in h.prompts) <= 8_000 * 4  # characters in a token


def test_a_long_runs_own_actions_do_not_crowd_out_what_it_knew(shop):
    h = shop([*(Call("get_order", order_id=str(n)) for n in range(100, 130)), Finish("Done")])
    h.memory("shop").record("The warehouse is shut on Mondays", at="2020-01-01T00:00:00Z")
    run(h, "Did: get_order Got: done")
    assert "shut on Mondays" in h.prompts[-1].user and "Did: get_order(" not in h.prompts[-1].user


def test_a_run_is_shown_what_it_chose_to_remember_and_can_search_its_own_actions(shop):
    script = [Call("get_order", order_id="12"), Call("remember", text="Ann has moved")]
    h = shop([*script, Call("recall", query="order", where={"tool": "get_order"}), Finish("Done")])
    assert len(run(h).calls[2].result["episodes"]) == 1
    assert '"text":"Ann has moved"' in h.prompts[2].user


def test_the_measured_rate_of_a_models_predictions_reaches_later_prompts(shop):
    step = {
        "tool": "get_order",
        "expect": "result.status == 'paid'",
        "confidence": 0.9,
        "on_error": "continue",
    }
    steps = [step | {"args": {"order_id": order}} for order in ("11", "19", "29", "39")]
    h = shop([Call("submit_plan", steps=steps), Finish("Done"), Finish("Hello")])
    run(h), run(h)
    assert '{"for":"get_order","predictions":4,"stated":0.9,"came_true":0.25}' in h.prompts[-1].user


def test_while_the_embedding_model_is_down_the_prompt_says_so_and_no_write_is_lost(shop, embeddings):
    h = shop([Call("remember", text="Ann has moved"), Call("recall", query="Ann"), Finish("Done"), "{}"])
    embeddings.alter = lambda rows: None
    done = run(h)
    assert done.status == "succeeded" and "unavailable" in h.prompts[0].user.lower()
    assert "unavailable" in done.calls[1].error
    embeddings.alter = lambda rows: rows
    assert "Ann has moved" in [episode.text for episode in h.memory("shop").recall("Ann has moved")]


STUMBLE = [Call("get_order", order_id="A-12"), Call("get_order", order_id="12"), Finish("Paid")]
SAID = "Order ids hold only digits"
PROPOSALS = {
    "procedures": [
        {
            "name": "Prefixes",
            "triggers": ["order", "weather"],
            "steps": ["Drop the prefix"],
            "evidence": SAID,
        },
        {"name": "Again", "triggers": ["order"], "steps": ["drop the prefix."], "evidence": SAID},
        {
            "name": "Invented",
            "triggers": ["order"],
            "steps": ["Pay twice"],
            "evidence": "The manager said so",
        },
    ],
    "facts": [
        {"entity": "order ids", "predicate": "hold", "value": "only digits", "evidence": SAID},
        {"entity": "order ids", "predicate": "come from", "value": "Mars", "evidence": SAID},
    ],
}


def test_reflection_keeps_what_is_new_and_supported_and_is_paid_for_once(shop):
    h = shop([*STUMBLE, ModelBusy("429"), Reply(text=json.dumps(PROPOSALS), usd=0.25), Finish("Hi")])
    first = run(h, "Look at order A-12")
    assert h.memory("shop").procedures() == []
    h.advance("1m")
    h.drain()
    h._memory.reflect(first.id, None)  # The task, delivered a second time.
    [procedure] = h.memory("shop").procedures()
    assert (procedure.name, procedure.triggers, procedure.origin) == ("Prefixes", ["order"], "reflection")
    assert [fact.value for fact in h.memory("shop").facts()] == ["only digits"]
    assert [(one.model_calls, one.usd) for one in h.stats() if one.agent == "shop"] == [(4, 0.25)]
    run(h, "Look at order B-7")
    assert "Drop the prefix" in h.prompts[-1]
    h.memory("shop").forget(run_id=first.id)
    assert (h.memory("shop").procedures(), h.memory("shop").facts()) == ([], [])


def test_reflection_is_told_what_a_person_changed(shop):
    h = shop(clerk)
    h.resolve(run(h, **job(8000)).escalation_id, "approve", args={"cents": 123})
    h.work()
    h.drain()
    assert (
        h.prompts[-1].answer_schema
        and "123" in json.loads(h.prompts[-1].user)["record"]["what_people_said"][0]
    )


def test_there_is_no_reflection_once_the_days_money_is_spent(shop):
    prices = {"scripted:model": {"input": 1, "output": 1}}
    h = shop([*STUMBLE[:2], Reply(text="Paid", usd=2)], more="limits: {usd_per_day: 1}", prices=prices)
    assert run(h).replans == 1
    assert len(h.prompts) == 3


def test_a_learned_plan_waits_for_review_then_needs_no_model_and_keeps_the_guards(shop):
    h = shop(clerk)
    assert {run(h, **job(number)).usage.model_calls for number in range(101, 108)} == {3}
    [plan] = h.memory("shop").procedures()
    assert plan.status == "proposed" and "10" not in plan.plan.model_dump_json()
    h.memory("shop").review_procedure(plan.id, "accept")

    replayed = run(h, **job(200))
    assert (replayed.usage.model_calls, replayed.output) == (0, "Refunded 1400 cents for order 200.")
    shipped = run(h, **job(209))
    assert ([call.tool for call in shipped.calls], shipped.usage.model_calls) == (["get_order"], 1)
    assert h.escalation(run(h, **job(8000)).escalation_id).reason == "approval"
    assert run(h, **job(300) | {"text": "Do not refund order 300."}).usage.model_calls > 0

    h.memory("shop").review_procedure(plan.id, "retire")
    assert run(h, **job(201)).usage.model_calls == 3
    assert h.memory("shop").procedures() == []


def test_a_plan_judges_what_it_cannot_derive(shop):
    words = iter(["Sorry", "All done", "It is on its way", "Cheers", "Sent"])

    def chatty(prompt):
        if prompt.answer_schema:
            return Finish({"output": "Judged"})
        line = clerk(prompt)
        return Finish(next(words)) if isinstance(line, Finish) else line

    h = shop(chatty, "{replay: accept}")
    *_, last = [run(h, **job(number)) for number in range(101, 107)]
    assert (last.output, last.usage.model_calls) == ("Judged", 1)


def test_a_plan_drawn_from_one_subject_serves_no_other_and_goes_with_it(shop):
    h = shop(clerk, "{replay: accept, budget: 0}")
    calls = [run(h, **job(number) | {"subject": "ann"}).usage.model_calls for number in range(101, 107)]
    assert (calls, run(h, **job(107)).usage.model_calls) == ([3, 3, 3, 3, 3, 0], 3)
    h.erase(subject="ann")
    assert h.memory("shop").procedures() == []
