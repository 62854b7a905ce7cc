"""prao as one of pydantic-ai's durable engines: the agent's run hands each unit of work to its playbook."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from pydantic_ai.durable_exec import (
    JSON_CODEC,
    BaseDurabilityCapability,
    DurabilityEngineSpec,
    DurableOperation,
    DurableOperationBackend,
    durable_unit_scope,
)

from prao.base.event_loops import loop_named

LOOP = "pydantic-ai"


@dataclass
class Work:
    """One unit, which the agent's run awaits."""

    operation: DurableOperation[Any, Any, Any]
    params: Any
    variables: Context = field(default_factory=copy_context)
    payload: Future[Any] = field(default_factory=Future)
    """Set by the playbook: the result as the journal has it."""

    def perform(self, params: Any, timeout: float | None = None) -> Any:
        """Do the work on the agent's loop, and return its result.

        It is a task of its own, so that a write goes on even if its run is dropped from the cache.
        """

        async def alone() -> Any:
            handed_to.set(None)  # an agent that a tool runs is part of that tool
            with durable_unit_scope():
                async with asyncio.timeout(timeout):
                    return await self.operation.handler(params)

        return self.variables.copy().run(asyncio.run_coroutine_threadsafe, alone(), loop_named(LOOP)).result()


handed_to: ContextVar["SimpleQueue[Work | None] | None"] = ContextVar("handed_to", default=None)


@dataclass
class _Bound:
    operation: DurableOperation[Any, Any, Any]

    async def __call__(self, params: Any, *, config: object | None = None) -> Any:
        playbook = handed_to.get()
        if playbook is None:
            return await self.operation.handler(params)
        work = Work(self.operation, params)
        playbook.put(work)
        return self.operation.result_codec.load(await asyncio.wrap_future(work.payload))


class _Backend(DurableOperationBackend[dict[str, Any]]):
    def bind(self, operation: DurableOperation[Any, Any, Any]) -> _Bound:
        return _Bound(operation)

    def config_for_tool(self, operation: Any, *, tool: object | None, tool_name: str) -> dict[str, Any]:
        return {}  # never False, which would let the tool pass the guards

    def registrations(self) -> Sequence[Any]:
        return ()


class PraoDurability(BaseDurabilityCapability[Any]):
    engine_spec = DurabilityEngineSpec(
        engine_name="prao",
        durable_unit_noun="step",
        durable_container_noun="run",
        codec=JSON_CODEC,
        toolset_lifecycles={"function": "enter-always", "mcp": "enter-never", "dynamic": "enter-never"},
        sequential_tools_in_durable_context=True,
        steps_identified_by_start_order=True,
    )

    @property
    def in_durable_context(self) -> bool:
        return handed_to.get() is not None

    def get_durable_operation_backend(self) -> DurableOperationBackend[Any]:
        return _Backend()
