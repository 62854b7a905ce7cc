"""The worker keeps the run: it takes the next step at once, with no trip through the broker.

That step is still a Celery task, with its own id, signals and events, so Flower and `celery inspect` show it.
The message that brought the first step is acknowledged after the last, so that the worker fetches no more
messages than it has free threads.
"""
# mypy: allow-untyped-calls

import os
import random
import threading
import time
import uuid
from collections.abc import Callable, Collection
from functools import partial
from types import SimpleNamespace
from typing import Any

from celery import Celery, signals
from celery.app.trace import trace_task
from celery.worker import state
from celery.worker.request import Request

from prao.engine.engine import Engine
from prao.runtime import logs
from prao.store.runs.commits import Kept

_ids = random.Random()
os.register_at_fork(after_in_child=_ids.seed)


class _Turn(threading.local):
    """What this thread has of the run that a message brought."""

    began: float | None = None
    """None under a pool that runs the task somewhere else than its request, as prefork does."""
    kept: Kept | None = None


_turn = _Turn()


def take_step(app: Celery, time_slice: float, run_id: str, seq: int, tenant: str | None) -> None:
    """The body of each phase's task."""

    def keeping() -> Collection[str]:
        is_stopping = state.should_stop is not None or state.should_terminate is not None
        if _turn.began is None or is_stopping or time.monotonic() - _turn.began >= time_slice:
            return ()
        queues: Collection[str] = app.amqp.queues.consume_from  # which `cancel_consumer` changes
        return queues

    engine: Engine = app.node.engine
    kept, _turn.kept = _turn.kept, None
    with logs.about(run_id):
        _turn.kept = engine.go_on(kept, keeping) if kept else engine.step(run_id, seq, tenant, keeping)


class StepRequest(Request):  # type: ignore[misc]
    """A step that came from the broker."""

    on_success: Callable[..., Any]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Not a method, since Celery derives a class of its own that would override that.
        self.on_success = partial(self._go_on, self.on_success)

    def on_accepted(self, pid: int, time_accepted: float) -> None:
        _turn.began, _turn.kept = time.monotonic(), None
        super().on_accepted(pid, time_accepted)

    def acknowledge(self) -> None:
        if _turn.kept is None:
            super().acknowledge()

    def _go_on(self, finish: Callable[..., Any], outcome: Any, **more: Any) -> None:
        try:
            finish(outcome, **more)
            parent = self.id
            while _turn.kept:
                parent = self._run_as_task(_turn.kept, parent)
        finally:
            _turn.began = _turn.kept = None
            self.acknowledge()
            del self.on_success  # which refers to this request

    def _run_as_task(self, kept: Kept, parent: str) -> str:
        """Do what the worker does with a message, and return the task's id."""
        run, phase, id = (
            kept.claim.run,
            kept.claim.phase,
            str(uuid.UUID(int=_ids.getrandbits(128), version=4)),
        )
        task, args = self.app.tasks[f"prao.{phase}"], (run.id, kept.seq, run.tenant)
        headers = self.message.headers | {
            "task": task.name,
            "id": id,
            "shadow": f"{run.agent}.{phase}",
            "parent_id": parent,
        }
        request = Request(
            SimpleNamespace(delivery_info=self.delivery_info, properties={"correlation_id": id}),
            app=self.app,
            hostname=self.hostname,
            eventer=self.eventer,
            task=task,
            body=(args, {}, {}),
            headers=headers,
            decoded=True,
        )
        signals.task_received.send(sender=self.app.consumer, request=request)
        shown = {"name": request.name, "args": request.argsrepr, "kwargs": request.kwargsrepr}
        request.send_event(
            "task-received", root_id=run.id, parent_id=parent, retries=0, eta=None, expires=None, **shown
        )
        request.on_accepted(os.getpid(), time.monotonic())
        traced = trace_task(task, id, args, {}, request.request_dict)
        request.on_success(
            (1 if traced.info else 0, traced.retval if traced.info else traced.retstr, traced.runtime)
        )
        if _turn.kept is kept:  # the task never reached its body, and its lease will lapse
            _turn.kept = None
        return id
