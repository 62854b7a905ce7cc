"""The client for asyncio."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from itertools import islice
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from prao.base.durations import parse_duration
from prao.base.errors import NotFound
from prao.base.settings import Settings
from prao.client.client import Client
from prao.run.views import Out, Run, RunId, TraceEntry

P = ParamSpec("P")
R = TypeVar("R")

# Not the loop's own executor, whose few threads a handful of waits would use up.
_THREADS = ThreadPoolExecutor(max_workers=512, thread_name_prefix="prao-client")
_SLICE = 5


def _off_loop(call: Callable[[], R]) -> Awaitable[R]:
    return asyncio.get_running_loop().run_in_executor(_THREADS, call)


class Listing(Generic[R]):
    """Use `async for`, or `await` it for a list."""

    def __init__(self, begin: Callable[[], Iterator[R]], at_once: int = 100) -> None:
        self._begin, self._at_once = begin, at_once

    async def __aiter__(self) -> AsyncIterator[R]:
        items = await _off_loop(self._begin)
        while page := await _off_loop(lambda: list(islice(items, self._at_once))):
            for item in page:
                yield item

    def __await__(self) -> Generator[Any, None, list[R]]:
        return _off_loop(lambda: list(self._begin())).__await__()


def _awaitable(
    method: Callable[Concatenate[Client, P], R],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await _off_loop(partial(method, self._client, *args, **kwargs))

    return call


def _listing(
    method: Callable[Concatenate[Client, P], Iterator[R]],
) -> Callable[Concatenate["AsyncClient", P], Listing[R]]:
    @wraps(method)
    def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> Listing[R]:
        return Listing(partial(method, self._client, *args, **kwargs))

    return call


class AsyncMemory:
    """`Memory`, or one of its lists, with every method awaitable."""

    def __init__(self, open_it: Callable[[], Any]) -> None:
        self._open = open_it

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)

        def call(*args: Any, **kwargs: Any) -> Any:
            def made() -> Any:
                return getattr(self._open(), name)(*args, **kwargs)

            return AsyncMemory(made) if name in ("seen", "learned") else _off_loop(made)

        return call


class AsyncClient:
    """`Client` for asyncio. It has the same methods, and takes the same `url`, `tenant` and `settings`.

    Await each method. Where `Client` returns an iterator, use `async for`, or await it to get a list.
    """

    def __init__(
        self, url: str | None = None, *, tenant: str | None = None, settings: Settings | None = None
    ) -> None:
        self._client = Client(url, tenant=tenant, settings=settings)
        self.tenant = tenant

    submit = _awaitable(Client.submit)
    get = _awaitable(Client.get)
    prompts = _awaitable(Client.prompts)
    replies = _awaitable(Client.replies)
    cancel = _awaitable(Client.cancel)
    retry = _awaitable(Client.retry)
    undo = _awaitable(Client.undo)
    emit = _awaitable(Client.emit)
    escalation = _awaitable(Client.escalation)
    resolve = _awaitable(Client.resolve)
    count_escalations = _awaitable(Client.count_escalations)
    preview_retry = _awaitable(Client.preview_retry)
    preview_cancel = _awaitable(Client.preview_cancel)
    preview_resolve = _awaitable(Client.preview_resolve)
    confirm = _awaitable(Client.confirm)
    erase = _awaitable(Client.erase)
    reembed = _awaitable(Client.reembed)
    pause = _awaitable(Client.pause)
    resume = _awaitable(Client.resume)
    retire = _awaitable(Client.retire)
    agent_state = _awaitable(Client.agent_state)
    pauses = _awaitable(Client.pauses)
    agents = _awaitable(Client.agents)
    stats = _awaitable(Client.stats)
    daily_stats = _awaitable(Client.daily_stats)
    backtests = _awaitable(Client.backtests)
    backtest_report = _awaitable(Client.backtest_report)
    workers = _awaitable(Client.workers)
    fleet = _awaitable(Client.fleet)
    close = _awaitable(Client.close)
    runs = _listing(Client.runs)
    writes = _listing(Client.writes)
    escalations = _listing(Client.escalations)

    @overload
    async def wait(self, id: RunId[Out], timeout: float | str | None = None) -> Run[Out]: ...
    @overload
    async def wait(self, id: str, timeout: float | str | None = None) -> Run: ...
    async def wait(self, id: str, timeout: float | str | None = None) -> Run:
        """Wait until the run `id` has ended or needs a person. Raises TimeoutError after `timeout`."""
        deadline = time.monotonic() + (float("inf") if timeout is None else parse_duration(timeout))
        while True:  # in slices, so that a cancelled task gives its thread back
            left = max(0, deadline - time.monotonic())
            try:
                return await _off_loop(partial(self._client.wait, id, min(left, _SLICE)))
            except TimeoutError as error:
                if left <= _SLICE or (timeout is None and isinstance(error, NotFound)):
                    raise

    def trace(self, id: str, *, follow: bool = False, after: int = 0) -> Listing[TraceEntry]:
        """Return the trace of the run `id`, oldest first, for `async for`.

        With `after`, only the entries whose `seq` is higher. With `follow`, also new ones as they come.
        """
        entries = partial(self._client.trace, id, follow=follow, after=after)
        return Listing(entries, at_once=1 if follow else 100)

    def stream(self, id: str, *, after: int = 0) -> Listing[TraceEntry]:
        """Follow the run `id` with the model's text, from the entry after `after`. See `Client.stream`."""
        return Listing(partial(self._client.stream, id, after=after), at_once=1)

    async def files(self, id: str) -> dict[str, bytes]:
        """Return the files of the run `id` by name: those of the job, and those that its tools attached."""
        return await _off_loop(lambda: dict(self._client.files(id)))

    def memory(self, agent: str) -> AsyncMemory:
        """Return the memory of the agent named `agent`. Await each of its methods."""
        return AsyncMemory(partial(self._client.memory, agent))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
