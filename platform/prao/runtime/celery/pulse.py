"""Whether a worker can take tasks. Its other threads may reach Redis while its consumer is stuck."""

import time
from typing import Any

from celery import bootsteps

_SILENCE = 5


class Pulse:
    """Beats on the consumer's own event loop, which stands still while it hangs or reconnects."""

    def __init__(self) -> None:
        self._at = 0.0

    def is_recent(self) -> bool:
        return time.monotonic() - self._at < _SILENCE

    def bootstep(self) -> type:
        """For the consumer's blueprint, which starts it again with each new connection."""
        pulse = self

        class FeelPulse(bootsteps.StartStopStep):  # type: ignore[misc]
            requires = ("celery.worker.consumer.tasks:Tasks",)
            timer: Any = None

            def start(self, consumer: Any) -> None:
                pulse._at = pulse._at or time.monotonic()
                self.timer = consumer.timer.call_repeatedly(1, pulse._beat, (consumer.task_consumer.channel,))

            def stop(self, consumer: Any) -> None:
                if self.timer:
                    self.timer.cancel()

        return FeelPulse

    def _beat(self, channel: Any) -> None:
        # A worker whose threads are all busy asks Redis for nothing. RabbitMQ has heartbeats of its own.
        asking = hasattr(channel, "answered_at") and channel.qos.can_consume()
        self._at = max(self._at, channel.answered_at if asking else time.monotonic())
