"""Celery, as prao configures it, and the publishing of tasks by name."""

import os
import re
import uuid
from functools import cache
from itertools import repeat
from typing import Any
from urllib.parse import quote

from celery import Celery
from celery.app.amqp import AMQP
from kombu.entity import Exchange, Queue
from kombu.pools import ProducerPool
from pydantic_core import to_json

from prao.base import fault_points
from prao.base.settings import Settings
from prao.client.address import find_redis
from prao.run.priority import LEVELS
from prao.store.connection import WORKER_TIMEOUT
from prao.store.redis_urls import SCHEMES, RedisUrl
from prao.store.scheduling.intake import queue_name
from prao.store.scheduling.scheduler import StepMessage

_UNACKED = ("unacked", "unacked_index", "unacked_mutex")


class _OwnProducers(AMQP):  # type: ignore[misc]
    @property
    def producer_pool(self) -> Any:
        return self.app.producer_pool


class Apart(Celery):  # type: ignore[misc]
    """An app that shares nothing with the user's own, which the same process may have.

    It never becomes the current or the default app, to which `@shared_task` binds, although a worker asks it
    to. It takes no broker, result backend or configuration from the `CELERY_*` variables.
    """

    def __init__(self, name: str, **config: Any) -> None:
        super().__init__(
            name,
            fixups=[],
            loader="app",
            amqp=_OwnProducers,
            config_source={"accept_content": ["json"]} | config,
        )
        self.backend_cls = "disabled"
        self.url: str = config.get("broker_url", "")
        self._producers: dict[int, Any] = {}
        """By process, since a forked child must not use its parent's sockets."""

    @property
    def producer_pool(self) -> Any:
        """Not from kombu's pools, which have one limit in a process: each app would resize the other's."""
        pid, limit = os.getpid(), self.conf.broker_pool_limit
        if pid not in self._producers:
            pool = ProducerPool(self.connection_for_write().Pool(limit), limit=limit)  # type: ignore[no-untyped-call]
            self._producers.setdefault(pid, pool)
        return self._producers[pid]

    @property
    def pool(self) -> Any:
        return self.producer_pool.connections

    def close(self) -> None:
        if producers := self._producers.pop(os.getpid(), None):
            producers.connections.force_close_all()
        super().close()

    def set_current(self) -> None:
        pass

    def set_default(self) -> None:
        pass

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_read(self.url, **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(self.url, **options)


def broker_config(settings: Settings, **transport_options: Any) -> dict[str, Any]:
    """The Celery settings that say where the broker is. Raises InvalidInput."""
    url = settings.broker_url or find_redis(settings)
    # Without a timeout, a connection that was cut in silence hangs its thread for good.
    options = {"socket_timeout": WORKER_TIMEOUT, "socket_connect_timeout": 3} | transport_options
    if settings.broker_url and not url.lower().startswith(SCHEMES):
        return {"broker_url": _with_quoted_login(url), "broker_transport_options": options}
    redis = RedisUrl.parse(url)
    config: dict[str, Any] = {
        "broker_url": redis.for_kombu,
        "broker_use_ssl": redis.tls or False,  # with Sentinels, Flower takes even an empty dict for TLS
        "broker_transport_options": options | redis.transport_options,
    }
    if redis.sentinels:
        # A connection asks every Sentinel anyway. If kombu switched URLs, it would drop a worker's transport.
        host = redis.sentinels.addresses[0][0]
        config["broker_failover_strategy"] = lambda _: repeat(host)
    return config


def _with_quoted_login(urls: str) -> str:
    """kombu takes part of a password with a `/` in it for the port, and prints it. `;` joins several URLs."""
    login = r"(?<=://)(?:(?!;\w+://).)*(?=@)"
    return re.sub(login, lambda found: quote(found[0], safe=":%"), urls)


def celery_app(settings: Settings) -> Apart:
    """prao's own app. It may share a broker with the user's, whose workers and Flower do not notice it."""
    namespace = settings.namespace
    # Apps that share these keys deliver each other's tasks again, after the shortest visibility timeout.
    unacked = {f"{key}_key": f"_kombu.{namespace}.{key}" for key in _UNACKED}
    return Apart(
        "prao",
        **broker_config(
            settings,
            priority_steps=list(range(LEVELS)),
            health_check_interval=2,  # how soon kombu drops a connection on which Redis has gone silent
            **unacked,
        ),
        broker_heartbeat=10,  # the same, on RabbitMQ
        control_exchange=namespace,
        event_exchange=settings.event_exchange or f"{namespace}.events",
        broker_pool_limit=100,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # RabbitMQ closes the channel under a step that takes over 30 minutes. Without this, the worker ends.
        broker_channel_error_retry=True,
        task_default_queue=namespace,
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


def _is_rabbitmq(app: Celery) -> bool:
    return bool(app.url.startswith(("amqp", "pyamqp")))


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

    def publish(self, message: StepMessage) -> None:
        fault_points.point(f"{message.phase}.before_publish")
        args = (message.run_id, message.seq, message.tenant)
        self._send(message.phase, args, f"{message.agent}.{message.phase}", message.queue, message.priority)

    def publish_reflection(self, run_id: str, tenant: str | None) -> None:
        self._send("reflect", (run_id, tenant), "prao.reflect", self._app.conf.task_default_queue, LEVELS - 1)

    def publish_edit_check(self, id: str, tenant: str | None, queue: str) -> None:
        self._send("check_edit", (id, tenant), "prao.check_edit", queue, 0)

    def connect(self) -> Any:
        """A new kombu connection."""
        return self._app.connection_for_write()

    def close(self) -> None:
        self._app.close()

    def depth(self, queue: str) -> int:
        with self._app.pool.acquire(block=True) as connection:
            declared = self._steps(queue)(connection.default_channel).queue_declare()
        return int(declared.message_count)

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
