"""Running a tool's function to its end, whether it returns, awaits or yields."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from prao.agent.tools import Tool
from prao.base.errors import InvalidInput, RetryLater, ToolError
from prao.base.results import MAX_RESULT, normalised, recorded
from prao.base.values import MIB, as_json
from prao.runtime.django_setup import with_own_connections
from prao.runtime.tools.event_loop import TOOL_LOOP

_GRACE = 1
"""A read is stopped a little after its timeout, once the step has stopped waiting for it."""


@dataclass
class Body:
    """One call of a tool's function, reconciler or undoer. A write is never stopped half-way."""

    name: str
    writes: bool
    reconciles: bool
    deadline: float
    has_yielded: bool = False

    @classmethod
    def of(cls, tool: Tool[..., Any], function: Callable[..., Any], timeout: float) -> Self:
        reconciles = function is tool.reconciler
        writes = tool.options.effect != "read" and not reconciles
        return cls(tool.name, writes, reconciles, time.monotonic() + timeout)

    def run(self, function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
        """The normalised result, with a list in place of each generator."""
        try:
            result = self._finish(function(**values))
            # A reconciler says "not found" with None, which a generator can only say by yielding nothing.
            if self.reconciles and isinstance(result, _Yielded) and all(item is None for item in result):
                return None
            return normalised(result, self._finish)
        except (ToolError, RetryLater) as error:
            if self.writes and self.has_yielded:  # both claim that nothing has happened
                raise RuntimeError(f"it stopped part of the way through: {error}") from error
            raise

    def _finish(self, value: Any) -> Any:
        if inspect.isawaitable(value) or isinstance(value, AsyncIterable):
            pending = value
            value = TOOL_LOOP.run(
                self.name, lambda: with_own_connections(self._await(pending)), self.deadline
            )
        if not isinstance(value, Iterator):
            return value
        items = _Yielded()
        with _closing(value):
            for item in value:
                self._add(items, normalised(item, self._finish))
        return items.result()

    async def _await(self, value: Any) -> Any:
        # A read that nobody waits for would go on holding one of a shared client's connections.
        async with asyncio.timeout(None if self.writes else self.deadline + _GRACE - time.monotonic()):
            while inspect.isawaitable(value):
                value = await value
            if not isinstance(value, AsyncIterable):
                return value
            items = _Yielded()
            try:
                async for item in value:
                    self.has_yielded = True
                    lazy = inspect.isawaitable(item) or isinstance(item, AsyncIterable)
                    self._add(items, normalised(await self._await(item) if lazy else item, _listed))
                    await asyncio.sleep(0)  # a generator that never awaits must not hold the loop
            finally:
                if inspect.isasyncgen(value):
                    await value.aclose()
            return items.result()

    def _add(self, items: "_Yielded", item: Any) -> None:
        self.has_yielded = True
        items.keep(item, f"What {self.name} yielded")
        if not self.writes and items.fault:
            raise ToolError(items.fault)
        if not self.writes and time.monotonic() > self.deadline + _GRACE:
            raise TimeoutError


class _Yielded(list[Any]):
    """A generator's items, for as long as they can be recorded."""

    size = 0
    fault: str | None = None

    def keep(self, item: Any, what: str) -> None:
        if self.fault:
            return
        try:
            self.append(recorded(item, what))  # a copy: a generator may yield one object again, changed
            self.size += len(as_json(self[-1])) + 1
            if self.size > MAX_RESULT:
                self.fault = f"{what} comes to more than the limit of {MAX_RESULT // MIB} MiB."
        except InvalidInput as error:
            self.fault = str(error)

    def result(self) -> Any:
        return {"unrecorded": self.fault} if self.fault else self


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, Iterator) else value


@contextmanager
def _closing(items: Iterator[Any]) -> Iterator[None]:
    try:
        yield
    finally:
        if inspect.isgenerator(items):
            items.close()
