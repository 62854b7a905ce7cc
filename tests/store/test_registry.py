"""Deploys: which definition a run follows, and which worker may take its steps."""

import pytest

from prao import Unavailable
from tests.support.agents import write_agent
from tests.support.runs import play

SAYS = "playbook: {steps: [{tool: wait, args: {timeout: 1h}}], output: %s}"


def test_a_run_keeps_the_definition_that_it_began_with(harness, tmp_path):
    h = harness(SAYS % "old")
    before = play(h)
    h.deploy(write_agent(tmp_path / "agents", "shop", SAYS % "new"))
    after = play(h)
    h.advance("2h")
    assert [h.get(run.id).output for run in (before, after)] == ["old", "new"]
    assert before.agent_version != after.agent_version


def test_an_old_worker_that_restarts_does_not_make_its_definition_current(harness, tmp_path):
    h = harness(SAYS % "old")
    registry = h._store.registry
    old = registry.current("shop")
    h.deploy(write_agent(tmp_path / "agents", "shop", SAYS % "new"))
    assert not registry.publish(old)
    assert registry.current("shop").agent.playbook.output == "new"


def test_a_worker_that_lacks_a_tool_leaves_the_step_and_the_run_says_why(harness, tmp_path):
    config = "tools: [echo]\nplaybook: {steps: [{tool: echo}]}"
    h = harness(config)
    run = h.submit("shop")
    h.deploy(write_agent(tmp_path / "agents", "shop", "playbook: {steps: []}"))
    h.advance("10s")
    assert "a worker that has the tool echo" in h.get(run.id).waiting_for
    h.deploy(write_agent(tmp_path / "agents", "shop", config))
    assert h.wait(run.id).status == "succeeded"


def test_a_run_in_a_newer_format_is_left_untouched(harness):
    h = harness(SAYS % "done")
    run = h.submit("shop")
    redis, key = h._store.connection.redis, h._keys.run(run.id)
    state = redis.hget(key, "state")
    redis.hset(key, "format", 99)
    h.advance("10s")
    with pytest.raises(Unavailable, match="Upgrade"):
        h.get(run.id)
    assert redis.hget(key, "state") == state and b"newer worker" in redis.hget(key, "waiting_for")
