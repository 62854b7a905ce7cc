"""Sending a task to the user's own workers, which need no prao, and taking in what comes of it.

The task carries a `link` and a `link_error` to prao's queue, so no result backend is needed. Only where the
user's app has another broker is its result backend polled.
"""
# mypy: allow-untyped-calls

import logging
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn

from celery import Celery, states
from celery.backends.base import DisabledBackend

from prao.agent.task_tools import Dispatched, TaskTool
from prao.agent.tool_context import ToolContext
from prao.base.errors import RetryLater
from prao.base.results import normalised
from prao.base.settings import Settings
from prao.base.values import shortened
from prao.client.broker import Apart, broker_config
from prao.engine.calls.invocation import result_of
from prao.engine.step_context import Services, TaskEnding
from prao.run.calls import ToolResult
from prao.runtime.celery import users_app
from prao.store.runs.ledger import failure_name

log = logging.getLogger(__name__)

TASK_DONE, TASK_FAILED = "prao.task_done", "prao.task_failed"


class UsersTasks:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def send(self, tool: TaskTool, arguments: Mapping[str, Any], ctx: ToolContext) -> NoReturn:
        """Publish the task once. Raises Dispatched, or RetryLater if it is certain that nothing was sent."""
        app = self._app
        with app.connection_for_write() as connection:
            try:
                connection.ensure_connection(max_retries=0)
            except Exception as error:
                raise RetryLater(
                    f"The broker of your Celery app cannot be reached: {type(error).__name__}"
                ) from error
            try:
                app.send_task(
                    tool.task,
                    kwargs=dict(arguments),
                    task_id=ctx.idempotency_key,
                    expires=ctx.deadline,
                    kwargsrepr=f"(prao run {ctx.run_id})",
                    connection=connection,
                    retry=False,
                    **self._options(tool, ctx),
                )
            except Exception as error:  # it may have gone out all the same, so its time is waited out
                log.warning("The task %s may not have been sent: %s", tool.task, type(error).__name__)
        raise Dispatched

    @cached_property
    def must_be_polled(self) -> bool:
        if not self._has_backend:
            return False
        return _address(self._app) != _address(self._on_our_broker) or bool(
            self._app.conf.broker_transport_options.get("global_keyprefix")
        )

    def ending(self, task_id: str) -> TaskEnding | None:
        if not self._has_backend:
            return None
        try:
            known = self._app.backend.get_task_meta(task_id, cache=False)
        except Exception as error:
            log.warning("The result backend of your Celery app cannot be read: %s", type(error).__name__)
            return None
        result = known.get("result")
        if known["status"] == states.SUCCESS:
            return TaskEnding(result)
        if known["status"] in states.READY_STATES:
            return TaskEnding(None, shortened(f"{type(result).__name__}: {result}", 1_000))
        return None

    def _options(self, tool: TaskTool, ctx: ToolContext) -> dict[str, Any]:
        # The task's own queue is known only if its module has been imported here.
        queue = tool.queue or getattr(self._app.tasks.get(tool.task), "queue", None)
        options: dict[str, Any] = {"queue": queue} if queue else {}
        if self.must_be_polled:
            return options
        about: dict[str, Any] = {
            "run_id": ctx.run_id,
            "tenant": ctx.tenant,
            "call": ctx.call_id,
            "tool": tool.name,
        }
        about |= {"writes": tool.options.effect != "read"}
        ours = {
            "queue": self._settings.namespace,
            "serializer": "json",
            "ignore_result": True,
            "argsrepr": "()",
        }
        return options | {
            "ignore_result": not self._has_backend,
            "link": self._app.signature(TASK_DONE, kwargs=about, options=ours),
            "link_error": self._app.signature(TASK_FAILED, kwargs=about, options=dict(ours)),
        }

    @property
    def _has_backend(self) -> bool:
        return not isinstance(self._app.backend, DisabledBackend)

    @cached_property
    def _app(self) -> Celery:
        return users_app.find(self._settings.celery_app) or self._on_our_broker

    @cached_property
    def _on_our_broker(self) -> Celery:
        return Apart("plain", **broker_config(self._settings))


def _address(app: Celery) -> tuple[Any, ...]:
    known = app.connection_for_write().info()
    host = "127.0.0.1" if known["hostname"] == "localhost" else known["hostname"]
    return host, known["port"], str(known["virtual_host"]).strip("/") or "0"


def take_result(
    services: Services, value: Any, *, run_id: str, tenant: str | None, call: str, tool: str, writes: bool
) -> None:
    store, keys = services.store, services.store.connection.keys(tenant)
    for _, run in filter(None, store.runs.states(keys, [run_id])):
        mask = services.toolbox.settings(store.registry.pinned(str(run.version), strict=False), tenant).mask
        store.ledger.record_task(keys.run(run_id), call, result_of(normalised(value), tool, writes, mask))


def take_failure(
    services: Services, task_id: str, *, run_id: str, tenant: str | None, call: str, **_: Any
) -> None:
    key = services.store.connection.keys(tenant).run(run_id)
    services.store.ledger.record_task(key, failure_name(call, task_id), ToolResult())
