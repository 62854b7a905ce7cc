"""Celery, as prao configures it, and the publishing of tasks by name."""

import uuid
from functools import cache
from typing import Any

from celery import Celery
from kombu.entity import Exchange, Queue
from pydantic_core import to_json

from prao.client.address import find_redis
from prao.domain import faults
from prao.domain.priority import LEVELS
from prao.domain.settings import Settings
from prao.state.scheduler import Hint
from prao.state.starts import queue_name


def celery_app(settings: Settings) -> Celery:
    """Never the current app: the process may have a Celery app of its own."""
    url = settings.broker_url or find_redis(settings)
    app = Celery("prao", set_as_current=False, fixups=[])
    app.conf.update(
        # These two outrank a CELERY_BROKER_URL that was meant for another app.
        broker_read_url=url,
        broker_write_url=url,
        broker_url=url,
        broker_transport_options={
            "priority_steps": list(range(LEVELS)),
            "socket_timeout": 20,  # without it, a dead connection hangs a worker for good
            "socket_connect_timeout": 3,
        },
        broker_pool_limit=100,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # RabbitMQ closes the channel under a step that takes over 30 minutes. Without this, the worker ends.
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_default_queue=settings.namespace,
        task_ignore_result=True,
        # A worker takes only what it can start, so a message never sits behind a slow step.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_pool="threads",
        worker_send_task_events=True,
        worker_disable_rate_limits=True,
        # After a lost connection, a step goes on under its lease.
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app


def _is_rabbitmq(app: Celery) -> bool:
    return bool(app.conf.broker_write_url.startswith(("amqp", "pyamqp")))


@cache
def _ranked(name: str) -> Any:
    """On RabbitMQ, steps have a queue of their own beside the one for `prao.submit`.

    Priorities are an argument of the queue, and RabbitMQ refuses a sender that declares it with other
    arguments, as any plain Celery app would.
    """
    steps = f"{name}:steps"
    return Queue(steps, Exchange(steps), steps, max_priority=LEVELS - 1)  # type: ignore[no-untyped-call]


def take_steps(app: Celery) -> list[str]:
    """Have a worker take the steps of the queues that it was given. Returns the broker's names for them."""
    namespace = app.conf.task_default_queue
    asked = app.amqp.queues.consume_from
    names = sorted(
        {each if each.startswith(f"{namespace}.") else queue_name(namespace, each) for each in asked}
    )
    app.amqp.queues.select(names)
    if _is_rabbitmq(app):
        for name in names:
            app.amqp.queues.select_add(_ranked(name))
    return names


class Broker:
    def __init__(self, app: Celery) -> None:
        self._app = app
        self._rabbitmq = _is_rabbitmq(app)

    def publish(self, hint: Hint) -> None:
        faults.point(f"{hint.phase}.before_publish")
        args = (hint.run_id, hint.seq, hint.tenant)
        self._send(hint.phase, args, f"{hint.agent}.{hint.phase}", hint.queue, hint.priority)

    def publish_reflection(self, run_id: str, tenant: str | None) -> None:
        self._send("reflect", (run_id, tenant), "prao.reflect", self._app.conf.task_default_queue, LEVELS - 1)

    def connect(self) -> Any:
        """A new kombu connection."""
        return self._app.connection_for_write()

    def close(self) -> None:
        self._app.close()

    def is_empty(self, queue: str) -> bool:
        with self._app.pool.acquire(block=True) as connection:
            declared = self._steps(queue)(connection.default_channel).queue_declare()
        return bool(declared.message_count == 0)

    def _steps(self, queue: str) -> Any:
        return _ranked(queue) if self._rabbitmq else self._app.amqp.queues[queue]

    def _send(
        self, task: str, args: tuple[str | int | None, ...], shadow: str, queue: str, level: int
    ) -> None:
        """Celery's message protocol 2, with only the headers that we use: `send_task` costs twice as much."""
        parent, steps = self._app.current_task, self._steps(queue)
        headers = {
            "lang": "py",
            "task": f"prao.{task}",
            "id": str(uuid.uuid4()),
            "shadow": shadow,
            "root_id": args[0],
            "parent_id": parent.request.id if parent else None,
            "argsrepr": f"({args[0]!r},)",
            "kwargsrepr": "{}",
            "ignore_result": True,
        }
        with self._app.producer_pool.acquire(block=True) as producer:
            # No retry: a step that the broker did not take is offered again by the sweeper.
            producer.publish(
                to_json([args, {}, {}]).decode(),
                content_type="application/json",
                content_encoding="utf-8",
                headers=headers,
                correlation_id=headers["id"],
                exchange="",
                routing_key=steps.name,
                declare=[steps],
                # On Redis 0 is the highest priority, and on RabbitMQ the lowest.
                priority=LEVELS - 1 - level if self._rabbitmq else level,
            )
