"""The playbook that drives a Pydantic AI agent's run, one unit of work at a time."""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import copy_context
from queue import Empty, SimpleQueue
from typing import Any

from pydantic_ai.durable_exec import ModelRequestId, ToolsetCallToolId
from pydantic_ai.exceptions import AgentRunError

from prao.agent.flow import Flow
from prao.agent.tools import inside_playbook
from prao.base.errors import PlaybookError, ToolError
from prao.base.event_loops import loop_named
from prao.engine.planners.units import Unit
from prao.runtime.pydantic_agents import model_requests, tool_calls
from prao.runtime.pydantic_agents.durability import LOOP, Work, handed_to

_PATIENCE = 300


async def drive(run: Flow, start: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
    """`start` begins the agent's run, which needs an event loop and so has one on another thread."""
    handed: SimpleQueue[Work | None] = SimpleQueue()

    async def agents_run() -> Any:
        handed_to.set(handed)
        inside_playbook.set(False)
        return await start()

    ending = copy_context().run(asyncio.run_coroutine_threadsafe, agents_run(), loop_named(LOOP))
    ending.add_done_callback(lambda _: handed.put(None))
    try:
        while work := handed.get(timeout=_PATIENCE):
            payload = await _as_a_step(run, work)
            if work.payload.set_running_or_notify_cancel():
                work.payload.set_result(payload)
        return ending.result()
    except Empty:
        raise PlaybookError(
            f"The agent took over {_PATIENCE} seconds between two steps. Do slow work in a tool."
        ) from None
    except AgentRunError as error:  # its model has used up its retries, say
        raise ToolError(f"{type(error).__name__}: {error.message}") from error
    finally:
        ending.cancel()


async def _as_a_step(run: Flow, work: Work) -> Any:
    kind, codec = work.operation.operation_id, work.operation.result_codec
    if isinstance(kind, ToolsetCallToolId):
        return await tool_calls.request(run, work)
    if isinstance(kind, ModelRequestId):
        return await Unit(
            "a model's reply", {}, _as_it_is, run._unawaited, model=model_requests.own_model(work)
        )
    name = " ".join([type(kind).__name__.removesuffix("Id"), *map(str, vars(kind).values())])
    return await Unit(
        name, {}, _as_it_is, run._unawaited, lambda: codec.dump(work.perform(work.params, _PATIENCE))
    )


def _as_it_is(payload: Any) -> Any:
    return payload
