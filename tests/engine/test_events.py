"""Triggers, perception and chains of events."""

import pytest
import redis

from prao.testing import Call
from tests.support.agents import write_agent
from tests.support.runs import entries, play

NOTHING = "playbook: {steps: []}\n"


def started(h, *args, **event):
    return [h.wait(run_id) for run_id in h.emit(*args, **event).run_ids]


def test_an_event_starts_a_run_where_its_trigger_holds(harness):
    h = harness(NOTHING + "triggers: [{event: ticket, when: signal.data.topic == 'refund'}]")
    (run,) = started(h, "ticket", "Hi", data={"topic": "refund"}, subject="ann")
    assert (run.status, run.signal.type, run.signal.text, run.signal.subject) == (
        "succeeded",
        "ticket",
        "Hi",
        "ann",
    )
    assert started(h, "ticket", data={"topic": "other"}) == started(h, "ticket") == started(h, "other") == []


def test_a_repeated_key_does_nothing(harness):
    h = harness(NOTHING + "triggers: [{event: ticket}]")
    first, second = h.emit("ticket", key="7"), h.emit("ticket", key="7")
    assert (second.id, second.duplicate, len(list(h.runs()))) == (first.id, True, 1)


def test_an_event_below_the_threshold_is_ignored_with_its_score_and_a_submit_never_is(harness):
    h = harness(NOTHING + "triggers: [{event: e}]\nperceive: {threshold: 0.5, ignore: has(signal.data.test)}")
    (low,) = started(h, "e", urgency=0.1, impact=0.2)
    assert (low.status, low.score) == ("ignored", 0.14)
    assert entries(h, low, "scored") == [{"score": 0.14, "threshold": 0.5, "urgency": 0.1, "impact": 0.2}]
    assert started(h, "e", urgency=1, data={"test": 1})[0].status == "ignored"
    assert started(h, "e", urgency=1)[0].status == play(h, urgency=0, impact=0).status == "succeeded"


def test_nearness_to_a_goal_raises_the_score(harness):
    h = harness(
        NOTHING + "triggers: [{event: e}]\nperceive: {goals: [keep paying customers], threshold: 0.4}"
    )
    (near,) = started(h, "e", "A paying customer wants to leave us")
    (far,) = started(h, "e", "The glacier moved four metres in May")
    assert (near.status, far.status) == ("succeeded", "ignored")


def test_set_threshold_holds_for_later_events_and_only_within_bounds(harness):
    h = harness("""
        triggers: [{event: e}]
        perceive: {threshold: 0.3, bounds: [0.2, 0.6]}
        playbook:
          on_divergence: fail
          steps: [{tool: set_threshold, when: has(signal.data.t), args: {threshold: "${signal.data.t}"}}]
    """)
    assert "between 0.2 and 0.6" in play(h, data={"t": 0.9}).failure.message
    assert started(h, "e")[0].status == "succeeded"
    play(h, data={"t": 0.6})
    assert started(h, "e")[0].status == "ignored"


def test_cancel_on_ends_the_live_runs_of_that_subject(harness):
    h = harness("cancel_on: [gone]\nplaybook: {steps: [{tool: wait, args: {timeout: 1d}}]}")
    runs = [play(h, subject=subject) for subject in ("ann", "ann", "bob")]
    h.emit("gone", subject="ann")
    assert [h.wait(run.id).status for run in runs] == ["cancelled", "cancelled", "waiting"]


def test_other_agents_can_react_to_a_run_s_escalation_and_end(harness, tmp_path):
    when = "when: signal.data.agent == 'shop'"
    triggers = f"triggers: [{{event: run.ended, {when}}}, {{event: run.escalated, {when}}}]"
    write_agent(tmp_path / "agents", "watcher", NOTHING + triggers)
    h = harness("playbook: {steps: [{tool: escalate, args: {summary: Help}}]}")
    run = play(h)
    h.cancel(run.id)
    ended, escalated = (each.signal for each in h.runs(agent="watcher"))
    assert (escalated.type, escalated.data["escalation_id"]) == ("run.escalated", run.escalation_id)
    assert (ended.type, ended.data["run_id"], ended.data["status"]) == ("run.ended", run.id, "cancelled")


def test_an_agent_s_event_is_emitted_once_across_a_crash(harness, tmp_path):
    write_agent(tmp_path / "agents", "watcher", NOTHING + "triggers: [{event: news}]")
    h = harness("tools: [emit]", model=[Call("emit", type="news", data={"n": 1}), "Done."])
    h.crash_at("act.before_commit")
    play(h, subject="ann")
    assert [(run.signal.data, run.signal.subject) for run in h.runs(agent="watcher")] == [({"n": 1}, "ann")]


@pytest.mark.parametrize(
    "config",
    [
        "playbook: {on_divergence: fail, steps: [{tool: emit, args: {type: e}}]}\ntriggers: [{event: e}]",
        NOTHING + "triggers: [{event: run.ended}]",
        "playbook: {on_divergence: fail, steps: [{tool: delegate, args: {agent: shop}}]}",
    ],
)
def test_agents_that_set_each_other_off_stop_at_the_depth_limit_and_say_so(harness, config):
    h = harness(config)
    play(h)
    runs = list(h.runs())
    assert len(runs) in (9, 10) and "depth limit of 8" in runs[0].failure.message


def test_a_subject_s_index_of_events_is_trimmed_with_them(harness, redis_url, namespace):
    h = harness(retention="1h")
    for _ in range(5):
        h.emit("pinged", subject="ann")
        h.advance("45m")
    with redis.Redis.from_url(redis_url) as server:
        (index,) = server.keys(f"{namespace}:*events-of*")
        assert server.zcard(index) == 3  # two events, and their log
