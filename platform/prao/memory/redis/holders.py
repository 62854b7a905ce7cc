"""Which stores an installation's memory is in, and whether any process holds them now."""

from collections.abc import Callable, Sequence
from threading import Event

from prao.base.errors import RedisUnavailable, Unavailable
from prao.memory.records.questions import Lane
from prao.store.connection import WORKER_TIMEOUT, Connection

_QUIET = 15


class Holders:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stores = connection.keys().fleet("memory-stores")

    def register(self, lane: Lane, identity: str, *, moved: bool) -> None:
        """The first store to be named is the installation's. Raises Unavailable for any other."""
        self._connection.batch_over_limit([("HSET" if moved else "HSETNX", self._stores, lane, identity)])
        self.check(lane, identity)

    def check(self, lane: Lane, identity: str) -> None:
        """Raises Unavailable if another store has been registered."""
        known = self._connection.call("HGET", self._stores, lane)
        if known and known.decode() != identity:
            raise Unavailable(
                f"This installation keeps its {lane} in {known.decode()}, and this process would use "
                f"{identity}, which would split its memory. Give it the same PRAO_QDRANT_URL, PRAO_NEO4J_URL "
                "and PRAO_HOME as the others. If the store has moved, start once with PRAO_MEMORY_MOVED=1."
            )

    def attend(self, lanes: Sequence[Lane], stopping: Event, ready: Callable[[], None]) -> None:
        """Count as a holder until `stopping` is set. A subscription ends the moment that its process does."""
        with self._connection.reaching() as client, client.pubsub() as presence:
            presence.subscribe(*map(self._channel, lanes))
            while not stopping.is_set():
                if not presence.get_message(timeout=_QUIET):
                    presence.ping()  # a primary that is cut off, and has been replaced, does not say so
                    if not presence.get_message(timeout=WORKER_TIMEOUT):
                        raise RedisUnavailable("Redis has gone silent.")
                ready()

    def nudge(self, lane: Lane) -> None:
        """Have those who attend look at `stopping`."""
        self._connection.call("PUBLISH", self._channel(lane), "")

    def present(self, lane: Lane) -> bool:
        with self._connection.reaching() as client:
            return bool(client.pubsub_numsub(self._channel(lane))[0][1])

    def _channel(self, lane: Lane) -> str:
        # Channels, unlike keys, are common to all of a server's databases.
        database = self._connection.redis.get_connection_kwargs().get("db", 0)
        return self._connection.keys().fleet("memory-holders", str(database), lane)
