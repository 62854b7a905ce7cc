"""Keeping one of a worker's threads from a provider that hangs, so that runs which need no model go on."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

LEAST_PATIENCE = 20.0


class CallsInFlight:
    """The call that takes the last free thread gets a short timeout: three times the slowest recent reply."""

    def __init__(self) -> None:
        self.threads = 0
        """The worker's, once it has started."""
        self._count, self._has_lookout = 0, False
        self._lock = threading.Lock()
        self._lengths: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=100))
        self._heard_at: dict[str, float] = {}

    @contextmanager
    def calling(self, model: str) -> Iterator[float | None]:
        """Gives the short timeout, if this call is to have one."""
        with self._lock:
            self._count += 1
            is_lookout = self._count >= self.threads > 1 and not self._has_lookout
            self._has_lookout |= is_lookout
            patience = max(LEAST_PATIENCE, 3 * max(self._lengths[model], default=0)) if is_lookout else None
        try:
            yield patience
        finally:
            with self._lock:
                self._count -= 1
                self._has_lookout &= not is_lookout

    def heard(self, model: str, seconds: float) -> None:
        with self._lock:
            self._lengths[model].append(seconds)
            self._heard_at[model] = time.monotonic()

    def is_silent(self, model: str, seconds: float) -> bool:
        """After a call was cut short: whether no other was answered meanwhile.

        If one was, it was only slow.
        """
        with self._lock:
            silent = self._heard_at.get(model, float("-inf")) < time.monotonic() - seconds
            if not silent:
                self._lengths[model].append(seconds)
        return silent
