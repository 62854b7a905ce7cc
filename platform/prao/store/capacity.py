"""Whether Redis has room for another job."""

import math
import time
from contextlib import suppress

from redis import ResponseError

from prao.base.errors import Unavailable
from prao.store.connection import Connection

FULL = 0.9
"""The share of `maxmemory` past which the rest is kept for the runs under way."""
_TRUSTED_FOR = 0.2


class Capacity:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._ample_at = -math.inf

    def is_short(self) -> bool:
        try:
            self.check()
        except Unavailable:
            return True
        return False

    def check(self) -> None:
        """Raises Unavailable. While there is plenty of room, Redis is not asked for every job."""
        if time.monotonic() - self._ample_at < _TRUSTED_FOR:
            return
        share = 0.0
        with suppress(ResponseError):  # some hosted services withhold INFO
            memory = self._connection.call("INFO", "memory")
            share = memory["used_memory"] / (memory.get("maxmemory") or math.inf)
        if share >= FULL:
            raise Unavailable(
                f"Redis is at {share:.0%} of its maxmemory, so new jobs are refused to let runs finish. "
                "Submit again later, raise maxmemory, or start a worker with a shorter PRAO_RETENTION."
            )
        if share < FULL / 2:
            self._ample_at = time.monotonic()
