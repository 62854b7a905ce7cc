"""Event loops on threads of their own, for libraries and tools that are asynchronous."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_THREADS = 256
"""For `asyncio.to_thread`. All of a worker's calls share them, and asyncio would allow only a handful."""

# By process id, since a loop's thread does not survive a fork.
_loops: dict[tuple[int, str], asyncio.AbstractEventLoop] = {}


def loop_named(name: str) -> asyncio.AbstractEventLoop:
    """Each name has one loop, on which its connections live."""
    key = os.getpid(), name
    if key not in _loops:
        loop = asyncio.new_event_loop()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS, f"prao-{name}"))
        if _loops.setdefault(key, loop) is loop:
            threading.Thread(target=_keep_running, args=[loop], name=f"prao-{name}", daemon=True).start()
        else:  # another thread was quicker
            loop.close()
    return _loops[key]


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with suppress(SystemExit, KeyboardInterrupt):  # asyncio lets these out of any task
            loop.run_forever()


def run_on_loop(name: str, work: Coroutine[Any, Any, T]) -> T:
    """Blocks until `work` is done."""
    return asyncio.run_coroutine_threadsafe(work, loop_named(name)).result()
