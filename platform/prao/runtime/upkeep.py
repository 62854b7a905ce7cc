"""What every worker does between tasks: sweep, look for lost messages, and say that it is there."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from prao.base.errors import Unavailable
from prao.client.broker import Broker
from prao.runtime.presence import stay_present
from prao.store.archive.link import NOT_SET
from prao.store.scheduling.parking import Parked
from prao.store.store import Store

log = logging.getLogger(__name__)

_SWEEP_EVERY = 0.25
_ANNOUNCE_EVERY = 5
_ARCHIVE_EVERY = 1
_LAST_COPY = 5
"""How long a worker that stops waits for the archive."""


class Upkeep:
    def __init__(self, store: Store, broker: Broker, notify: Callable[[], None]) -> None:
        self._store, self._broker, self._notify = store, broker, notify
        self._stopping = threading.Event()
        self._standing: list[str] = []
        self._archiving = threading.Thread(target=self._archive, name="prao-archive", daemon=True)
        self._sifting: threading.Thread | None = None

    def start_sweeping(self) -> None:
        """This needs no broker, which a worker cannot join while Redis is full. Only sweeping makes room."""
        if self._store.archive.url:
            self._store.archive.attach()  # before the first sweep, which would purge
            self._archiving.start()
        elif self._store.archive.is_attached():
            log.warning("%s Runs stay in Redis until a worker that has it copies them.", NOT_SET)
        if self._store.capacity.is_short():
            self._store.sweeper.expire_sooner()
        self._begin(self._sweep, _SWEEP_EVERY)

    def start(self, announce: Callable[[], Any], can_take: Callable[[Parked], bool]) -> None:
        lease = self._store.leases.length
        self._begin(self._find_lost, lease / 10)
        self._begin(lambda: self._store.parking.tend(can_take), lease / 10)
        self._begin(announce, _ANNOUNCE_EVERY)
        present = (self._store.connection, self._store.leases.holder, self._stopping)
        threading.Thread(target=stay_present, args=present, name="prao-presence", daemon=True).start()

    def _begin(self, chore: Callable[[], Any], period: float) -> None:
        """Each has a thread, so that a broker that hangs does not hold up timers."""
        threading.Thread(target=self._repeat, args=(chore, period), name="prao-upkeep", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        if self._archiving.is_alive():
            self._archiving.join(_LAST_COPY)

    def _repeat(self, chore: Callable[[], Any], period: float) -> None:
        while not self._stopping.wait(period):
            self._try(chore)

    def _try(self, chore: Callable[[], Any]) -> None:
        try:
            chore()
        except Exception as error:
            log.warning("Upkeep failed, and will be tried again: %s", error)

    def _sweep(self) -> None:
        while self._store.sweeper.sweep(self._notify, self._start_sifting) and not self._stopping.is_set():
            pass

    def _archive(self) -> None:
        def catch_up() -> None:
            while self._store.archiver.work() and not self._stopping.is_set():
                pass

        self._repeat(catch_up, _ARCHIVE_EVERY)
        # The worker of a `prao run` stops as soon as its run has ended.
        with suppress(Unavailable):
            self._store.archiver.work()
            self._store.archiver.give_up_turn()

    def _start_sifting(self) -> None:
        """On a thread of its own, since a great many waiters take seconds."""
        if not (self._sifting and self._sifting.is_alive()):
            self._sifting = threading.Thread(
                target=self._try, args=[self._store.sifter.sift], name="prao-sifting", daemon=True
            )
            self._sifting.start()

    def _find_lost(self) -> None:
        depths = {queue: self._broker.depth(queue) for queue in self._standing}
        self._standing = self._store.sweeper.find_lost(self._store.leases.length * 0.4, depths)
