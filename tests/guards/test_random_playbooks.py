"""Random Python playbooks do the same after a crash at any fault point, cached or not."""

import uuid
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from prao import Agent, CallFailed, ToolContext, ToolError, tool
from prao.base import fault_points
from prao.engine.planners.executions import Executions
from prao.testing import Call, Finish

POINTS = [point for point in fault_points.POINTS if not point.startswith("notice")]

simple = st.sampled_from(["read", "write", "fail", "sleep", "once", "judge", "solve", "child", "emit"])
programs = st.lists(
    st.recursive(
        simple,
        lambda inner: st.tuples(
            st.sampled_from(["gather", "try", "twice", "if"]), st.lists(inner, min_size=1, max_size=3)
        ),
        max_leaves=4,
    ),
    min_size=2,
    max_size=4,
)


async def perform(run, step, place):
    kind, inner = (step, []) if isinstance(step, str) else step
    parts = [(each, f"{place}.{number}") for number, each in enumerate(inner)]
    match kind:
        case "read" | "write":
            return await run.call(kind, name=place)
        case "fail":
            return await run.call("write", name="refused")
        case "sleep":
            return await run.sleep("1h")
        case "once":  # only a value that was kept comes back from the read as it went in
            token = await run.once(uuid.uuid4)
            return await run.call("echo", token=token) == str(token)
        case "judge":
            return await run.judge("Is it so?", place, output=int)
        case "solve":
            return await run.solve("Look.", place, tools=["read"], output=int)
        case "child":
            return await run.delegate("random", data={"program": ["write"], "place": place})
        case "emit":
            return bool(await run.emit("done"))
        case "gather":
            return await run.gather(*(perform(run, *part) for part in parts))
        case "if":
            return await perform(run, *parts[await run.call("read", name=place) % len(parts)])
        case "twice":
            return [await perform(run, each, f"{at}x{time}") for time in range(2) for each, at in parts]
    try:
        return [await perform(run, *part) for part in parts]
    except CallFailed as error:
        return str(error)
    finally:
        await run.call("write", name=f"{place} over")


def model(prompt):
    looks = not prompt.answer_schema and "Result of read" not in prompt.user
    return Call("read", name="for solve") if looks else Finish(7)


@pytest.fixture
def play(harness_for):
    landed = {}

    @tool(effect="read")
    def read(name: str) -> int:
        return len(name)

    @tool(effect="read")
    def echo(token: str) -> str:
        return token

    @tool(effect="irreversible", idempotent=True, targets=[])
    def write(ctx: ToolContext, name: str) -> str:
        if name == "refused":
            raise ToolError("No.")
        return landed.setdefault(ctx.idempotency_key, name)

    async def handle(run, data):
        return await perform(run, ("try", data["program"]), data.get("place", "p"))

    tools = [read, echo, {"name": write, "needs_approval": False}]
    h = harness_for(Agent("random", tools=tools, playbook=handle, memory=False), model=model)

    def play(program, point=None, skip=0, *, cached=True):
        landed.clear()
        fault_points.armed.clear()
        h._engine.services = replace(h._engine.services, executions=Executions(256 * cached))
        run = h.submit("random", data={"program": program})
        if point:
            h.crash_at(point, skip=skip)
        while (run := h.wait(run.id)).status != "succeeded":
            assert run.status != "failed", run.failure
            for asked in h.escalations():  # a second refusal says nothing of a first try that was cut off
                assert (asked.reason, asked.call.args) == ("uncertain", {"name": "refused"})
                h.resolve(asked.id, "did_not_happen")
            h.advance("1h")
        calls = [(call.tool, call.status, None if call.tool == "echo" else call.args) for call in run.calls]
        return calls, run.output, sorted(landed.values()), run.usage.model_calls

    return play


@pytest.mark.parametrize(
    "examples", [4, pytest.param(150, marks=[pytest.mark.trial, pytest.mark.timeout(3_600)])]
)
def test_a_crash_changes_no_call_and_no_output(play, examples):
    @settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(programs, st.randoms(note_method_calls=False))
    def check(program, random):
        expected = play(program)
        assert play(program, cached=False) == expected
        for point in POINTS:
            for cached in (True, False):
                skip = 0 if point.startswith("perceive") else random.randrange(3)
                assert play(program, point, skip, cached=cached) == expected, (point, skip, cached)

    check()
