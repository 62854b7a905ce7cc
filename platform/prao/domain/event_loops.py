"""Event loops on threads of their own, for libraries that are only asynchronous."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

# By process id, since a loop's thread does not survive a fork.
_loops: dict[tuple[int, str], asyncio.AbstractEventLoop] = {}


def run_on_loop(name: str, work: Coroutine[Any, Any, T]) -> T:
    """Blocks until `work` is done. Each name has one loop, on which its connections live."""
    if (key := (os.getpid(), name)) not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(key, loop) is loop:
            threading.Thread(target=loop.run_forever, name=f"prao-{name}", daemon=True).start()
        else:  # another thread was quicker
            loop.close()
    return asyncio.run_coroutine_threadsafe(work, _loops[key]).result()
