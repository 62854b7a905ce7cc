"""Running a worker in this process."""

import logging
import os
import socket
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from prao.base.settings import Settings
from prao.runtime import logs
from prao.runtime.celery.tasks import worker_app
from prao.store.connection import Connection

log = logging.getLogger(__name__)


def run_worker(
    settings: Settings,
    *,
    concurrency: int,
    queues: Sequence[str] = (),
    embedded: bool = False,
    promote: bool = False,
    on_ready: Callable[[], None] | None = None,
) -> None:
    """Blocks until SIGTERM or SIGINT, and lets the steps under way finish. Call it on the main thread."""
    Connection(str(settings.redis_url), settings.namespace).call(
        "PING"
    )  # a clear error now, not a patient wait
    app = worker_app(settings, embedded=embedded, promote=promote)
    logs.set_up(settings)
    signals.setup_logging.connect(
        lambda **_: None, weak=False
    )  # with a listener, Celery leaves logging alone

    def ready(**_: Any) -> None:
        log.info("Worker ready, with %d threads on %s.", concurrency, ", ".join(app.served))
        # At each lost connection, Celery advises a setting that would cancel the steps under way.
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        if on_ready:
            on_ready()

    signals.worker_ready.connect(ready, weak=False)
    os.environ.setdefault("C_FORCE_ROOT", "1")  # Celery's objection to root is about pickle, which is refused
    warnings.filterwarnings("ignore", category=SecurityWarning)
    worker = app.Worker(
        hostname=f"prao-{os.getpid()}@{socket.gethostname()}",
        concurrency=concurrency,
        queues=list(queues) or None,
        quiet=True,
        redirect_stdouts=False,
        without_mingle=True,
        without_gossip=True,
    )
    if embedded and not queues:
        for agent in app.node.catalog.agents.values():
            definition = agent.definition
            for queue in {definition.agent.queue, *(rule.worker_queue for rule in definition.rules.values())}:
                app.amqp.queues.select_add(queue or settings.namespace)
    worker.start()
