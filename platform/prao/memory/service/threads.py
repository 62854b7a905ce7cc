"""Threads that work until they are stopped, and outlast any failure."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from prao.base.errors import Unavailable

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15
_NICENESS = 5
"""Any lower, and a thread that is put aside while it holds a lock would keep the steps waiting."""


def keep_doing(
    name: str, work: Callable[[], None], stopping: threading.Event, *, humbly: bool = False
) -> None:
    def persist() -> None:
        if humbly and sys.platform == "linux":  # Elsewhere, priority belongs to the whole process.
            with suppress(OSError):
                os.nice(_NICENESS)
        pause = _FIRST_PAUSE
        while not stopping.is_set():
            try:
                work()
                pause = _FIRST_PAUSE
            except Exception as error:
                if not stopping.is_set():
                    log.warning(
                        "%s will try again: %s", name, error, exc_info=not isinstance(error, Unavailable)
                    )
                stopping.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)

    threading.Thread(target=persist, name=name, daemon=True).start()
