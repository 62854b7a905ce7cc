"""Drains one lane of the outbox in the background, giving way to a busy worker."""

import time
from threading import Event

from prao.memory.records.questions import Lane
from prao.memory.redis.outbox import Outbox
from prao.memory.service.local_stores import LocalStores

_BOXES = 16
_GATHER = 0.25
"""After a lull, how long to let writes gather into a batch."""
_BUSY = 0.25
"""The share of a core that the rest of the process must use for the drain to give way."""
_GIVE_WAY = 15
"""How many times as long as a batch took it then rests."""
_OVERDUE = 300
"""It stops giving way to writes this old, so that steady load cannot fill Redis."""


class Drain:
    def __init__(
        self, lane: Lane, holder: LocalStores, outbox: Outbox, lease: float, stopping: Event
    ) -> None:
        self._lane, self._holder, self._outbox = lane, holder, outbox
        self._lease, self._stopping = lease, stopping

    def turn(self) -> None:
        if not self._outbox.size(self._lane):
            self._outbox.wait(self._lane)
            self._rest(_GATHER, while_busy=_GIVE_WAY)
        elif claimed := self._outbox.claim(self._lane, _BOXES, self._lease):
            began = time.monotonic()
            self._holder.drain(self._lane, [box for box, _ in claimed])
            if max(late for _, late in claimed) < _OVERDUE:
                self._rest(0.01, while_busy=_GIVE_WAY * (time.monotonic() - began))
        else:  # Others hold the rest, or held it when they died.
            self._outbox.wait(self._lane, timeout=1)

    def _rest(self, least: float, *, while_busy: float) -> None:
        until, length = time.monotonic() + while_busy, least
        while self._others_work(length) and time.monotonic() < until:
            length = _GATHER

    def _others_work(self, length: float) -> bool:
        used = time.process_time()
        return not self._stopping.wait(length) and time.process_time() - used > _BUSY * length
