"""kombu's Redis transport as a worker uses it, less three costs that a step has no need of.

It overrides private parts of kombu. So pyproject.toml bounds kombu's version, and
tests/runtime/test_redis_transport.py says when one of them has moved.
"""
# mypy: allow-untyped-calls

import time
from functools import cached_property
from importlib.resources import files
from queue import Empty
from typing import Any

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES, redis, virtual
from kombu.utils.json import loads
from redis import Redis, ResponseError, exceptions
from redis.client import Pipeline

from prao.store.sentinels import PrimaryWatch

_STEPS = frozenset(f"prao.{phase}" for phase in ("perceive", "reason", "act", "observe"))
_POP_STEPS = (files(__package__) / "pop_steps.lua").read_text()
_WORTH_A_TRIP = 3
"""Free threads."""


def use_lean_transport(app: Celery) -> None:
    """Call it as a worker starts. Flower needs the stock one, since it knows a broker by its scheme."""
    transport = f"{__name__}:Transport"
    if app.url.startswith("redis+socket://"):  # here kombu takes the transport from the URL alone
        TRANSPORT_ALIASES["prao"] = transport
        app.url = app.url.replace("redis", "prao", 1)
    elif app.url.startswith(("redis://", "rediss://")):
        app.conf.broker_transport = transport
    elif app.url.startswith("sentinel://"):
        app.conf.broker_transport = f"{__name__}:SentinelTransport"


class _QoS(redis.QoS):
    """kombu keeps a copy of each message in Redis until it is acknowledged, which takes two round trips.

    A step needs none: its run's record is the truth, and the sweeper offers a lost one again.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._steps: set[str] = set()
        """Not read from `_delivered`, which is emptied when the connection is lost, before late acks come."""

    def append(self, message: Any, delivery_tag: str) -> None:
        if _is_step(message):
            self._steps.add(delivery_tag)
        (virtual.QoS if _is_step(message) else redis.QoS).append(self, message, delivery_tag)

    def ack(self, delivery_tag: str) -> None:
        # First, so that the task's slot is freed even if Redis refuses to drop its copy.
        virtual.QoS.ack(self, delivery_tag)
        if delivery_tag not in self._steps:
            super().ack(delivery_tag)
        self._steps.discard(delivery_tag)

    def restore_by_tag(self, tag: str, client: Any = None, leftmost: bool = False) -> None:
        """A worker that stops hands back what it has not begun."""
        if _is_step(message := self._delivered.get(tag)):
            virtual.Channel._restore(self.channel, message)
        else:
            super().restore_by_tag(tag, client, leftmost)


def _is_step(message: Any) -> bool:
    return message is not None and (message.headers or {}).get("task") in _STEPS


class _Transaction(Pipeline):
    """A full Redis hands a task out, but refuses the transactions that keep its copy or hand it back.

    The task would be lost. They only move what was there already, so they may run over the limit.
    """

    def execute(self, raise_on_error: bool = True) -> list[Any]:
        commands = [words for words, _ in self.command_stack]
        try:
            return super().execute(raise_on_error)
        except ResponseError as error:
            if "'maxmemory'" not in str(error):
                raise
        source = (files(__package__) / "over_limit.lua").read_text()
        script = Redis(connection_pool=self.connection_pool).register_script(source)
        return list(script(args=[word for words in commands for word in (len(words), *words)]))


class _Channel(redis.Channel):
    QoS = _QoS
    _kept: Any = None
    answered_at = 0.0
    """When Redis last answered this channel's request for a task, which it does each second."""

    def _brpop_read(self, **options: Any) -> Any:
        try:
            delivered = super()._brpop_read(**options)
        except Empty:
            self.answered_at = time.monotonic()
            raise
        self.answered_at = time.monotonic()
        self._fetch_more()
        return delivered

    def _fetch_more(self) -> None:
        """kombu asks for one message at a time, so far from Redis no number of threads would help."""
        room = self.qos.can_consume_max_estimate() or 0
        if room < _WORTH_A_TRIP or self.global_keyprefix:
            return
        # The lists of priority 0 are left to kombu. They hold `prao.submit`, which must not sit in memory
        # alone.
        lists = [
            (queue, self._q_for_pri(queue, level))
            for level in self.priority_steps[1:]
            for queue in self.active_queues
        ]
        with self.conn_or_acquire() as client:
            taken = client.register_script(_POP_STEPS)(keys=[key for _, key in lists], args=[room])
        for number, message in zip(taken[::2], taken[1::2], strict=True):
            self.connection._deliver(loads(message), lists[number - 1][0])

    def _create_client(self, asynchronous: bool = False) -> Any:
        """kombu builds a client for each command, which costs more than the command."""
        if asynchronous:
            return super()._create_client(asynchronous)
        if self._kept is None:  # and never again: a closed channel has no address, and may still be acked on
            kept = super()._create_client()
            kept.pipeline = lambda transaction=True, shard_hint=None: _Transaction(
                kept.connection_pool, kept.response_callbacks, transaction, shard_hint
            )
            self._kept = kept
        return self._kept


class Transport(redis.Transport):
    Channel = _Channel


class _SentinelChannel(_Channel, redis.SentinelChannel):
    """Leaves a primary that has been replaced, where tasks would go unread and none would come."""

    @cached_property
    def _watch(self) -> PrimaryWatch:
        return PrimaryWatch(self._kept.connection_pool)

    def _create_client(self, asynchronous: bool = False) -> Any:
        if self._kept is not None:
            self._watch.look()
        return super()._create_client(asynchronous)

    def _brpop_read(self, **options: Any) -> Any:
        try:
            return super()._brpop_read(**options)
        except Empty:
            self._watch.look()
            link = self.client.connection
            if self._kept.connection_pool.master_address != (link.host, link.port):
                raise exceptions.ConnectionError("The Sentinels have named another primary.") from None
            raise


class SentinelTransport(redis.SentinelTransport):
    Channel = _SentinelChannel
