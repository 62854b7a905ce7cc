"""Following the primary. One that has been replaced may not know it yet, and goes on answering."""

import time
from contextlib import suppress
from typing import Any

from redis.sentinel import MasterNotFoundError, SentinelConnectionPool


class PrimaryWatch:
    """redis-py asks the Sentinels only for a new connection. This also asks while the old ones work."""

    def __init__(self, pool: Any) -> None:
        self._pool = pool if isinstance(pool, SentinelConnectionPool) else None
        self._due = 0.0

    def look(self) -> None:
        """Ask at most once a second. If the primary has changed, the pool drops its idle connections."""
        began = time.monotonic()
        if self._pool is None or began < self._due:
            return
        self._due = began + 60  # so that other threads do not ask meanwhile
        with suppress(MasterNotFoundError):
            self._pool.get_master_address()  # type: ignore[no-untyped-call]
        # Sentinels that are out of reach may take up only a small share of the time.
        self._due = began + max(1, 20 * (time.monotonic() - began))
