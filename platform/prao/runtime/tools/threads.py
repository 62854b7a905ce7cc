"""Threads for tools. One that hangs cannot be killed, so the number of those is capped."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import Context
from queue import Empty, SimpleQueue
from typing import Any

from prao.base.errors import RetryLater

_HUNG_PER_TOOL = 32
_IDLE = 60


class ToolThreads:
    """Not ThreadPoolExecutor, whose threads keep a process from exiting for as long as one of them hangs."""

    def __init__(self) -> None:
        self._work: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock = threading.Lock()
        self._idle = 0
        self._deadlines: dict[str, dict[Future[Any], float]] = defaultdict(dict)

    def start(self, tool: str, call: Callable[[], Any], timeout: float) -> Future[Any]:
        future: Future[Any] = Future()

        def work() -> None:
            try:
                future.set_result(Context().run(call))  # so that no context variable outlives its call
            except BaseException as error:  # sys.exit() in a tool ends the call, not the worker
                future.set_exception(error)
            with self._lock:
                del self._deadlines[tool][future]
                self._idle += 1

        now = time.monotonic()
        with self._lock:
            running = self._deadlines[tool]
            if (
                len(running) >= _HUNG_PER_TOOL
                and sum(end < now for end in running.values()) >= _HUNG_PER_TOOL
            ):
                future.set_exception(
                    RetryLater(f"{_HUNG_PER_TOOL} earlier calls of {tool} still hang on this worker")
                )
                return future
            running[future] = now + timeout
            if self._idle:
                self._idle -= 1
            else:
                threading.Thread(target=self._serve, name="prao-tool", daemon=True).start()
            self._work.put(work)
        return future

    def _serve(self) -> None:
        while True:
            try:
                self._work.get(timeout=_IDLE)()
            except Empty:
                with self._lock:
                    if self._idle:
                        self._idle -= 1
                        return
