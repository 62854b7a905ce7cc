"""One thread that renews all of a process's leases, so that a slow step is never taken for a dead one."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prao.store.scheduling.leases import Lease, Leases

log = logging.getLogger(__name__)

RENEWALS_PER_LEASE = 10


class LeaseKeeper:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._held: dict[str, Lease] = {}
        self._lock = threading.Lock()
        self._renewing_in: int | None = None

    @contextmanager
    def holding(self, lease: Lease) -> Iterator[None]:
        with self._lock:
            self._held[lease.token] = lease
            if self._renewing_in != os.getpid():  # a forked child has no threads of its parent's
                self._renewing_in = os.getpid()
                threading.Thread(target=self._renew, name="prao-leases", daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                del self._held[lease.token]

    def _renew(self) -> None:
        while True:
            time.sleep(self._leases.length / RENEWALS_PER_LEASE)
            with self._lock:
                if not (held := list(self._held.values())):
                    self._renewing_in = None
                    return
            try:
                self._leases.renew(held)
            except Exception as error:
                log.warning("Leases could not be renewed: %s", error)
