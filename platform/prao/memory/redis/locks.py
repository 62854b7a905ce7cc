"""Locks across processes, for writes to the memory stores that must not overlap."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Event, Thread
from typing import Any

from redis.exceptions import RedisError

from prao.base.errors import Unavailable
from prao.store.connection import Connection


class Locks:
    """A lock lasts as long as its work does, and lapses one lease after its process has died."""

    def __init__(self, connection: Connection, lease: float) -> None:
        self._connection, self._lease = connection, lease

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Raises Unavailable if others keep it for three leases."""
        key = self._connection.keys().fleet("outbox", "lock", name)
        lock = self._connection.redis.lock(key, timeout=self._lease, sleep=0.02, thread_local=False)
        with self._connection.reaching():
            if not lock.acquire(blocking_timeout=3 * self._lease):
                raise Unavailable("Memory is busy with a backlog of writes. Try again shortly.")
        done = Event()
        Thread(target=self._renew, args=(lock, done), name="A memory lock's renewal", daemon=True).start()
        try:
            yield
        finally:
            done.set()
            with suppress(RedisError):
                lock.release()

    @contextmanager
    def in_turn(self, name: str) -> Iterator[None]:
        """For work in many pieces: whoever lets go cannot take the lock again ahead of one who waits."""
        with ExitStack() as held:
            with self.holding(f"next:{name}"):
                held.enter_context(self.holding(name))
            yield

    def _renew(self, lock: Any, done: Event) -> None:
        while not done.wait(self._lease / 3):
            with suppress(RedisError):
                lock.reacquire()
