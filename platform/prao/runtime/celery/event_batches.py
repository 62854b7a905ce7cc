"""Sending task events in batches, off the thread that fetches messages.

Celery buffers them, but flushes after each one, which costs more than the step that it tells of.
"""

import logging
import threading
from typing import Any

from celery import bootsteps

log = logging.getLogger(__name__)

_EVERY = 0.1
_MOST_HELD = 5_000


class EventBatches(bootsteps.StartStopStep):  # type: ignore[misc]
    """The consumer starts it again with each new connection."""

    requires = ("celery.worker.consumer.events:Events",)
    _stopping: threading.Event | None = None

    def start(self, consumer: Any) -> None:
        dispatcher = consumer.event_dispatcher
        # A RabbitMQ connection belongs to the consumer's thread, which also sends its heartbeats.
        if dispatcher and dispatcher.buffer_group and dispatcher.connection.transport.driver_type == "redis":
            dispatcher.on_send_buffered, dispatcher.buffer_limit = None, _MOST_HELD
            self._stopping = threading.Event()
            threading.Thread(
                target=_flush, args=(dispatcher, self._stopping), name="prao-events", daemon=True
            ).start()

    def stop(self, consumer: Any) -> None:
        if self._stopping and not self._stopping.is_set():
            self._stopping.set()
            if consumer.event_dispatcher:  # from here on as Celery has it, so that the last ones go out
                consumer.event_dispatcher.buffer_limit = 1
                consumer.event_dispatcher.flush(errors=False)

    shutdown = stop


def _flush(dispatcher: Any, stopping: threading.Event) -> None:
    while not stopping.wait(_EVERY):
        try:
            dispatcher.flush()
        except Exception as error:
            log.debug("Task events were not sent: %s", error)
