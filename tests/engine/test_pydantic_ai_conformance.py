"""pydantic-ai's own suite for durable engines."""

from types import MappingProxyType

import anyio.to_thread
import pytest
from pydantic_ai.durable_exec.conformance import DurableEngineSuite, EngineRun, Support
from pydantic_ai.exceptions import UserError

from prao import Agent
from prao.engine.planners.function import Awaited
from prao.runtime.pydantic_agents.durability import PraoDurability


class Engine:
    name = "prao"

    def __init__(self, harness_for):
        self._harness_for = harness_for

    def durability(self):
        return PraoDurability()

    async def run(self, agent, prompt):
        self._agent = Agent.from_pydantic_ai("suite", agent)
        self._h = self._harness_for(self._agent)
        return await anyio.to_thread.run_sync(self._finish, str(self._h.submit("suite", prompt).id))

    async def recover(self, run, *, after=None):
        """A worker with no cache takes the run up, as if it had stopped after so many units."""
        store, key = self._h._store, self._h._locate(run.id)
        state = self._state(run.id)
        state.flow.position = state.flow.checkpoint = state.flow.position if after is None else after
        state.flow.epoch, state.diverged, state.output = "recovered", False, None
        # The record is cut, so the marks of the writes that it no longer has must go too.
        state.written, state.cycle_start = [], state.calls
        store.connection.call(
            "HSET", key, "state", state.model_dump_json(), "status", "failed", "phase", "reason"
        )
        self._h.deploy(self._agent)
        self._h.retry(run.id)
        return await anyio.to_thread.run_sync(self._finish, run.id)

    def _finish(self, run_id):
        run = self._h.wait(run_id)
        while run.status == "escalated" and self._h.escalation(run.escalation_id).reason == "approval":
            self._h.resolve(run.escalation_id, "approve")
            run = self._h.wait(run_id)
        names = [f"flow.{each}" for each in range(self._state(run_id).flow.position)]
        units = [
            Awaited(**each).identity
            for each in self._h._store.run_data(self._h._locate(run_id)).values(names)
        ]
        told = (
            run.failure.message
            if run.failure
            else run.escalation_id and self._h.escalation(run.escalation_id).need
        )
        error = UserError(told) if "UserError" in (told or "") else RuntimeError(told)
        return EngineRun(run_id, run.output if run.status == "succeeded" else error, units)

    def _state(self, run_id):
        return self._h._store.runs.states(self._h._keys, [run_id])[0][1]


class TestPrao(DurableEngineSuite):
    support = MappingProxyType(
        {
            "ModelFallback": Support(
                "broken", "prao deals with a model's errors itself.", "The model cannot be used", issue=0
            )
        }
    )

    @pytest.fixture
    def anyio_backend(self):
        return "asyncio"

    @pytest.fixture
    def engine(self, harness_for):
        return Engine(harness_for)
