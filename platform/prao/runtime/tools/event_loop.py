"""The event loop that all async tools of a process share, so that a client's connections outlive a call."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from prao.base.errors import RetryLater
from prao.base.event_loops import loop_named

log = logging.getLogger(__name__)

_BLOCKED_AFTER = 1.0
_ADVICE = "Make it a plain `def`, or move its blocking work to asyncio.to_thread."


class _Call(NamedTuple):
    tool: str
    deadline: float


class ToolLoop:
    def __init__(self) -> None:
        self._generation = 0
        self._running: dict[asyncio.Task[Any] | None, _Call] = {}

    def run(self, tool: str, work: Callable[[], Awaitable[Any]], deadline: float) -> Any:
        """Wait for `work`, in this thread's context variables. `deadline` is by `time.monotonic`.

        Raises RetryLater, and never begins the work, if another tool keeps the loop blocked.
        """
        outcome: Future[Any] = Future()
        began = threading.Event()
        ticket = threading.Lock()  # whoever takes it first begins the call, or withdraws it

        async def attempt() -> None:
            if not ticket.acquire(blocking=False):
                return
            task = asyncio.current_task()
            self._running[task] = _Call(tool, deadline)
            began.set()
            try:
                outcome.set_result(await work())
            except BaseException as error:
                outcome.set_exception(error)
            finally:
                del self._running[task]

        # A write that began with no time left would only become uncertain.
        latest_start = (time.monotonic() + deadline) / 2
        generation, loop = None, None
        while True:
            if generation != self._generation or loop is None:
                generation = self._generation
                loop = loop_named(f"tools-{generation}")
                asyncio.run_coroutine_threadsafe(attempt(), loop)
            holder = asyncio.current_task(loop)
            if began.wait(min(_BLOCKED_AFTER, max(latest_start - time.monotonic(), 0.1))):
                return outcome.result()
            suspects = self._suspects(loop) if asyncio.current_task(loop) is holder else []
            names = " or ".join(sorted({call.tool for call in suspects})) or "an async tool"
            if suspects and all(call.deadline < time.monotonic() for call in suspects):
                # It may never let go. This is the last resort, since open connections stay on the old loop.
                log.warning(
                    "%s blocks the event loop past its timeout, so a new loop starts. %s", names, _ADVICE
                )
                self._generation = max(self._generation, generation + 1)
            elif time.monotonic() >= latest_start and ticket.acquire(blocking=False):
                raise RetryLater(f"{tool} could not begin, because {names} blocks the event loop. {_ADVICE}")

    def _suspects(self, loop: asyncio.AbstractEventLoop) -> list[_Call]:
        """The call that is running or, if that is a task which a tool made, all that are under way."""
        running, holder = self._running.copy(), asyncio.current_task(loop)
        if holder in running:
            return [running[holder]]
        return [call for task, call in running.items() if holder and task and task.get_loop() is loop]


TOOL_LOOP = ToolLoop()
