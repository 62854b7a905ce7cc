"""Pausing, resuming and retiring an agent."""

import pytest

from prao import Conflict, InvalidInput, UnknownAgent
from prao.base import fault_points
from tests.support.runs import as_tenant, calls, play

TWO_WRITES = """
    tools: [{name: send, needs_approval: false}]
    playbook:
      steps: [{tool: send, args: {to: "${signal.text}1"}}, {tool: send, args: {to: "${signal.text}2"}}]
"""


def test_a_write_in_flight_settles_and_no_other_begins(harness):
    sent = []

    def send(to, **_):
        sent.append(to)
        h.pause("shop", by="ann") if to == "a1" else None

    h = harness(TWO_WRITES, tools={"send": send})
    first, second = play(h, "a"), play(h, "b")
    assert (first.status, calls(first), second.status) == ("waiting", [("send", "done")], "queued")
    assert "paused" in first.waiting_for
    h.advance("30d")
    assert (h.step(), list(h.escalations()), sent) == (False, [], ["a1"])
    state = h.agent_state("shop")
    assert (state.paused, state.pauses[0].by, state.live) == (True, "ann", {"queued": 1, "waiting": 1})
    assert h.resume("shop").paused is False
    assert [h.wait(run.id).status for run in (first, second)] == ["succeeded"] * 2
    assert sorted(sent) == ["a1", "a2", "b1", "b2"]


def test_a_step_that_has_begun_makes_no_write(harness, effects, monkeypatch):
    h = harness(TWO_WRITES)
    monkeypatch.setitem(fault_points.armed, "act.after_claim", lambda: h.pause("shop"))
    run = play(h, "a")
    assert (run.status, effects.all()) == ("waiting", [])
    assert h.cancel(run.id).status == "cancelled"


def test_one_tenants_pause_holds_up_no_other_even_at_a_shared_limit(harness):
    h = harness(TWO_WRITES + "    limits: {concurrency: 1}")
    acme, bolt = as_tenant(h, "acme"), as_tenant(h, "bolt")
    held = [acme.submit("shop", f"a{number}") for number in range(3)]
    acme.pause("shop")
    free = bolt.submit("shop", "b")
    h.work()
    assert ({acme.get(run.id).status for run in held}, bolt.get(free.id).status) == ({"queued"}, "succeeded")
    assert (bolt.pauses(), [each.tenant for each in h.resume("shop").pauses]) == ([], ["acme"])
    h.pause("shop")
    with pytest.raises(Conflict, match="paused for all tenants"):
        acme.resume("shop")
    h.resume("shop")
    h.work()
    assert {acme.get(run.id).status for run in held} == {"succeeded"}


def test_a_retired_agent_is_not_triggered_whatever_workers_publish(harness, tmp_path):
    h = harness(
        "triggers: [{every: 1h}, {event: ping}]\nplaybook: {steps: [{tool: wait, args: {timeout: 1d}}]}"
    )
    live = play(h)
    state = h.retire("shop")
    assert (state.retired, state.live) == (True, {"waiting": 1})
    h.deploy(tmp_path / "agents")
    with pytest.raises(UnknownAgent, match="has been retired"):
        h.submit("shop")
    h.emit("ping")
    h.advance("2d")
    assert [(run.id, run.status) for run in h.runs()] == [(live.id, "succeeded")]
    h.resume("shop")
    h.advance("61m")
    assert len(list(h.runs())) == 2


def test_bad_input_is_named(harness):
    h = harness(TWO_WRITES)
    with pytest.raises(UnknownAgent, match="shop"):
        h.pause("shpo")
    with pytest.raises(InvalidInput, match="for all tenants"):
        as_tenant(h, "acme").retire("shop")
