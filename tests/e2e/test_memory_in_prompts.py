"""What memory adds to a prompt: each thing once, and nothing that the transcript holds."""
# ruff: noqa: F811

import json

import pytest

from prao.memory.api.engine_port import Action
from prao.memory.episodes import points
from prao.memory.service.lessons import Lessons
from prao.run.calls import CallRecord, StoredValue
from prao.run.decisions import Decision
from prao.run.views import Run, TraceEntry
from tests.support.memory_rig import defined, embeddings, rig  # noqa: F401

LESSON = "Kettles need a photograph first"


def act(rig, run, tool, result=None, reasoning="", **args):
    call = CallRecord(
        number=run.next_number(), tool=tool, args=args, status="done", result=StoredValue(value=result)
    )
    action = Action(call, reasoning, None, True, None)
    rig.commit(run, rig.service.remembering.observed(run, defined(), action, rig.connection.now()))


def refund(rig, number, **signal):
    run = rig.run(text=f"Please refund order {number}", **signal)
    found = {"cents": number * 7, "at": f"2026-03-{number % 28 + 1:02}T10:00Z", "notes": "so on " * 100}
    act(rig, run, "get_order", found, "Look it up" + " now" * (number % 5), order_id=f"#W{number}")
    run.planner = "model"
    rig.commit(run, rig.service.remembering.ended(run, defined(), "succeeded", [], rig.connection.now()))
    return run


def shown(rig, run):
    rig.service.drain()
    found, writes = rig.service.remembering.recollect(run, defined(), rig.connection.now())
    rig.commit(run, writes)
    return [json.loads(line) for line in found.sections.get("Earlier episodes", [])]


@pytest.mark.parametrize(("runs", "stored_by"), [(16, "0.2"), (250, "0.2"), (60, "0.1")])
def test_repeats_are_shown_once_with_their_count_and_crowd_nothing_out(rig, runs, stored_by, monkeypatch):
    def without_gist(write, made=points.episode_point):
        point = made(write)
        point.payload["tags"].remove(point.payload.pop("gist"))
        return point

    if stored_by == "0.1":
        monkeypatch.setattr(points, "episode_point", without_gist)
    rig.memory().record(LESSON)
    act(rig, rig.run(), "ship", "The depot is shut")
    for number in range(100, 100 + runs):
        refund(rig, number)
    lines = shown(rig, rig.run(text="Please refund order 9999"))
    assert lines[0]["text"] == LESSON
    counts = {line["text"][:9]: line.get("times_seen") for line in lines[1:]}
    assert counts == {"Did: get_": runs, "Asked: Pl": runs, "Did: ship": None} and len(lines) == 4


def test_a_repeat_about_the_order_that_the_run_names_is_shown_too(rig):
    for number in range(100, 110):
        refund(rig, number)
    texts = [line["text"] for line in shown(rig, rig.run(text="What became of W103?"))]
    assert ["'#W103'" in text for text in texts if text.startswith("Did")] == [False, True]


def test_a_few_lessons_that_differ_in_a_number_are_all_shown_and_many_are_not(rig):
    memory = rig.memory()
    memory.record_many({"text": f"Tier {n} may have {n * 50} back"} for n in (1, 2, 3))
    memory.record_many({"text": f"Polled at 10:{n:02} on Monday"} for n in range(50))
    memory.record_many([{"text": LESSON}] * 2)
    counts = [(line["text"][:4], line.get("times_seen")) for line in shown(rig, rig.run(text="Hello"))]
    assert sorted(counts) == [("Kett", 2), ("Poll", 50), *[("Tier", None)] * 3]


def test_lines_stay_the_same_while_other_runs_work_and_are_renewed_after_a_wait(rig):
    for number in range(100, 106):
        refund(rig, number)
    run = rig.run(text="Please refund my order")
    first = shown(rig, run)
    refund(rig, 200)
    run.reasoning = "I will look the order up"
    assert sorted(shown(rig, run), key=str) == sorted(first, key=str)
    run.waits += 1
    assert [line["times_seen"] for line in shown(rig, run)] == [7, 7]


def test_what_the_transcript_and_the_decisions_hold_is_left_out(rig):
    long_ago, earlier = rig.run(subject="ann"), refund(rig, 100, subject="ann")
    act(rig, long_ago, "decide", key="tone", ruling="formal")
    act(rig, long_ago, "remember", text=LESSON)
    act(rig, long_ago, "ship", "Sent")
    with rig.call(earlier) as memory:
        memory.record(LESSON)
    run = rig.run(text="And the tone of my refund?", subject="ann")
    run.earlier, run.decisions = [earlier.id], [Decision(key="tone", ruling="formal")]
    act(rig, run, "get_order", "paid", order_id="7")
    assert [line["text"] for line in shown(rig, run)] == [LESSON, "Did: ship()\nGot: done, Sent"]
    assert len(shown(rig, rig.run(text="Hello", subject="ann"))) == 6


def test_reflection_reads_the_refused_output_and_why_approval_was_asked_and_may_quote_them(rig):
    state = rig.run(text="Refund my kettle")
    noted = [
        ("guard", {"call": "c1", "tool": "get_order", "verdict": "allow", "why": "It only reads"}),
        ("guard", {"call": "c2", "tool": "refund", "verdict": "ask", "why": "No tool vouched for A-12"}),
        ("diverged", {"why": "The call failed"}),
        ("diverged", {"why": "It names no order", "output": {"reply": "All done"}}),
    ]
    trace = [TraceEntry.model_construct(type=kind, data=data) for kind, data in noted]
    run = Run.model_construct(signal=state.signal, calls=[], failure=None, status="succeeded")
    lessons = Lessons(run, state, trace, rig.memory())
    record = json.loads(lessons.prompt.user)["record"]
    assert record["refused_outputs"] == [{"output": '{"reply":"All done"}', "why": "It names no order"}]
    assert [one["why"] for one in record["why_approval_was_asked"]] == ["No tool vouched for A-12"]
    lesson = {"name": "Look", "triggers": ["refund"], "steps": ["Look first"], "evidence": "No tool vouched"}
    lessons.keep(json.dumps({"procedures": [lesson], "facts": []}))
    assert [one.name for one in rig.memory().procedures()] == ["Look"]
