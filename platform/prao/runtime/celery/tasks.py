"""The Celery tasks, and how a worker's life maps onto Celery's signals."""

import logging
import time
from typing import Any

from celery import Celery, signals
from celery.exceptions import Reject
from celery.worker.request import Request

from prao.base.errors import PraoError, Unavailable
from prao.base.settings import Settings
from prao.client.broker import celery_app, take_steps
from prao.runtime import logs
from prao.runtime.celery import continuations, users_app, users_tasks
from prao.runtime.celery.event_batches import EventBatches
from prao.runtime.celery.kept_steps import StepRequest, take_step
from prao.runtime.celery.pulse import Pulse
from prao.runtime.celery.redis_transport import use_lean_transport
from prao.runtime.celery.submissions import accept
from prao.runtime.node import Node

log = logging.getLogger(__name__)

_BEFORE_REQUEUE = 1


class Discreet(Request):  # type: ignore[misc]
    """Another app's `send_task` describes its arguments in a header, which Flower and the log would show."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._argsrepr, self._kwargsrepr = f"({self.id!r},)", "{}"
        self.request_dict.update(argsrepr=self._argsrepr, kwargsrepr=self._kwargsrepr)


def worker_app(settings: Settings, *, embedded: bool = False, promote: bool = False) -> Celery:
    """Makes no connection and loads no agent until a worker starts, so `inspect` and Flower stay light."""
    app, pulse = celery_app(settings), Pulse()
    app.steps["consumer"].update([pulse.bootstep(), EventBatches])

    def step(run_id: str, seq: int, tenant: str | None = None) -> None:
        take_step(app, settings.time_slice, run_id, seq, tenant)

    def submit(task: Any, /, *args: Any, **kwargs: Any) -> None:
        request = task.request
        later = continuations.detach(request, settings)
        try:
            accept(app.node.store, str(request.id), args, kwargs, request.get("traceparent"), later)
        except Unavailable as error:
            # The message is still the job's only record, and Celery would acknowledge a task that failed.
            log.warning("The job %s stays in the queue. %s", request.id, error)
            time.sleep(_BEFORE_REQUEUE)
            raise Reject(error, requeue=True) from None

    def reflect(run_id: str, tenant: str | None = None) -> None:
        with logs.about(run_id):
            app.node.memory.reflect(run_id, tenant)

    def task_done(*args: Any, **about: Any) -> None:
        users_tasks.take_result(app.node.engine.services, *args, **about)

    def task_failed(*args: Any, **about: Any) -> None:
        users_tasks.take_failure(app.node.engine.services, *args, **about)

    def check_edit(id: str, tenant: str | None = None) -> None:
        app.node.engine.check_edit(id, tenant)

    plain = {"shared": False, "typing": False, "trail": False}
    for phase in ("perceive", "reason", "act", "observe"):
        app.task(step, name=f"prao.{phase}", Request=StepRequest, **plain)
    app.task(submit, name="prao.submit", bind=True, Request=Discreet, **plain)
    app.task(task_done, name=users_tasks.TASK_DONE, Request=Discreet, **plain)
    app.task(task_failed, name=users_tasks.TASK_FAILED, Request=Discreet, **plain)
    app.task(check_edit, name="prao.check_edit", **plain)
    app.task(reflect, name="prao.reflect", **plain)

    def prepare(sender: Any, **_: Any) -> None:
        if sender.app is app:
            use_lean_transport(app)
            try:
                users_app.adopt_when_used()  # an agent's module may use a task as it is imported
                app.node = Node(settings, app, embedded=embedded, promote=promote)
                users_app.adopt(settings.celery_app)
                app.node.prepare()
            except PraoError as error:
                raise SystemExit(
                    f"prao cannot start: {error}"
                ) from None  # Celery would log any other, and go on

    def choose_queues(instance: Any, **_: Any) -> None:
        if instance.app is app:
            app.served, app.consumer = take_steps(app), instance.consumer

    def serve(sender: Any, **_: Any) -> None:
        if sender.app is app:
            app.node.engine.services.model_calls.threads = sender.controller.concurrency
            app.node.serve(app.served, pulse.is_recent)

    def stop(sender: Any, **_: Any) -> None:
        if sender.app is app:
            app.node.stop()

    signals.worker_init.connect(prepare, weak=False)
    signals.celeryd_after_setup.connect(choose_queues, weak=False)
    signals.worker_ready.connect(serve, weak=False)
    signals.worker_shutdown.connect(stop, weak=False)
    signals.after_setup_logger.connect(lambda **_: logs.mask_secrets(settings), weak=False)
    return app
