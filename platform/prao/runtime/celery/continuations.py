"""A link, chain or chord on `prao.submit` goes on when the run ends, and not when that task returns.

The task's workflow is stored with the run, and is later sent as a notice is, through the user's own app.
"""
# mypy: allow-untyped-calls

from functools import cache
from typing import Any

from celery import Celery, signature
from celery.app.task import Context
from celery.backends.base import DisabledBackend
from celery.exceptions import TaskError
from kombu.utils import json

from prao.base.errors import ToolError, Unavailable
from prao.base.settings import Settings
from prao.client.broker import Apart, broker_config
from prao.run.jobs import new_id
from prao.run.views import Run
from prao.runtime.celery import users_app

_IDENTITY = ("id", "root_id", "parent_id", "group", "group_index", "reply_to", "correlation_id")


def detach(request: Any, settings: Settings) -> list[str]:
    """Take the workflow off a task's request, so that Celery does not go on with it, and return it.

    Each link is a continuation of its own, so that one that fails neither holds up nor repeats another.
    """
    parts: list[dict[str, Any]] = [
        {kind: [link], "number": number}
        for kind in ("callbacks", "errbacks")
        for number, link in enumerate(request.get(kind) or ())
    ]
    app = users_app.find(settings.celery_app)
    keeps_result = app is not None and bool(app.backend_cls or app.conf.result_backend)
    if request.chain or request.chord or (keeps_result and not request.ignore_result):
        parts.append({"chain": request.chain, "chord": request.chord, "ignore_result": request.ignore_result})
    request.callbacks = request.errbacks = request.chain = request.chord = None
    common = {name: request.get(name) for name in _IDENTITY}
    common |= {"task": "prao.submit", "delivery_info": {}, "ignore_result": True}
    return [json.dumps(common | part) for part in parts]


class Continuation:
    def __init__(self, stored: str, ending: str, run: Run) -> None:
        """`ending` is the status that the run ended with. A person may have retried it since."""
        self.request, self._ending, self._run = Context(json.loads(stored)), ending, run
        self._failed = ending in ("failed", "cancelled")

    @property
    def names(self) -> list[str]:
        """Of the tasks that it leads to."""
        request = self.request
        onward = [*(request.callbacks or ()), *(request.chain or ())[-1:], request.chord]
        return [str(each["task"]) for each in (request.errbacks or () if self._failed else onward) if each]

    def send(self, settings: Settings) -> None:
        """Do what a Celery worker does when a task ends. Raises ToolError if another attempt is pointless."""
        app = users_app.find(settings.celery_app)
        if app is not None:
            _import_tasks(app)
            self._send(app)
            return
        routes = {"prao.submit": {"queue": settings.namespace}}  # and otherwise, Celery's defaults
        with Apart("plain", **broker_config(settings), task_routes=routes) as app:
            self._send(app)

    def _send(self, app: Celery) -> None:
        request = self.request
        if request.chord and isinstance(app.backend, DisabledBackend):
            fault = users_app.why_not_found() if isinstance(app, Apart) else "Give it one."
            raise Unavailable(f"A chord needs your app's result backend. {fault}")
        for link in (*(request.callbacks or ()), *(request.errbacks or ())):
            # After a crash it may be sent again, and then has the same id.
            seed = request.id, str(request.number), "link" if request.callbacks else "link_error"
            link.setdefault("options", {}).setdefault("task_id", new_id(*seed))
        try:
            self._fail(app) if self._failed else self._succeed(app)
        except TypeError as error:  # Celery checks the arguments of a task that it knows
            raise ToolError(f"The task does not take these arguments: {error}") from error

    def _succeed(self, app: Celery) -> None:
        request, output = self.request, self._run.output
        # First, as it is safe to repeat: a backend that is down must not have the chain sent twice.
        app.backend.mark_as_done(request.id, output, request, store_result=not request.ignore_result)
        family = {"parent_id": request.id, "root_id": request.root_id or request.id}
        for link in request.callbacks or ():
            signature(link, app=app).apply_async((output,), **family)
        if request.chain:
            signature(request.chain[-1], app=app).apply_async((output,), chain=request.chain[:-1], **family)

    def _fail(self, app: Celery) -> None:
        run, request = self._run, self.request
        what = "was cancelled" if self._ending == "cancelled" else "failed"
        why = f" ({run.failure.reason}): {run.failure.message}" if run.failure else "."
        error = TaskError(f"The prao run {run.id} {what}{why}")  # a class that the user's process has too
        app.backend.mark_as_failure(
            request.id, error, request=request, store_result=not request.ignore_result
        )


@cache
def _import_tasks(app: Celery) -> None:
    """A task's own options, such as its queue, are known only once its module has been imported."""
    app.loader.import_default_modules()
