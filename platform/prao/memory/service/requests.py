"""Answers the processes that hold no stores."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from threading import Event
from typing import Any

from pydantic import TypeAdapter

from prao.base.errors import InvalidInput, PraoError
from prao.memory.records.questions import Lane, Question, Stores
from prao.memory.remote.stores import PATIENCE, Broker, memory_queue, send
from prao.store.connection import Connection, check_format, loads

log = logging.getLogger(__name__)

_THREADS = 4


class Requests:
    def __init__(self, connection: Connection, broker: Broker, stores: Stores, lanes: Sequence[Lane]) -> None:
        self._connection, self._broker, self._stores = connection, broker, stores
        # A pool for each, so that questions to a store that hangs hold up none to the other.
        self._pools = {lane: ThreadPoolExecutor(_THREADS, f"memory-{lane}") for lane in lanes}

    def serve(self, stopping: Event, ready: Callable[[], None]) -> None:
        queues = [memory_queue(self._connection.namespace, lane) for lane in self._pools]
        with self._broker() as link, link.Consumer(queues, on_message=self._take, no_ack=True):
            ready()
            while not stopping.is_set():
                with suppress(TimeoutError):
                    link.drain_events(timeout=1)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    def _take(self, message: Any) -> None:
        lane = message.delivery_info["routing_key"].rpartition(".")[2]
        self._pools[lane].submit(self._reply, message.body, message.properties["reply_to"])

    def _reply(self, body: bytes, inbox: str) -> None:
        try:
            request = loads(body)
            check_format(request["format"], "A question to memory")
            if request["until"] < self._connection.now():
                return
            reply: dict[str, Any] = {
                "answer": self._stores.answer(_questions().validate_python(request["question"]))
            }
        except PraoError as error:
            reply = {"error": str(error), "invalid": isinstance(error, InvalidInput)}
        except Exception as error:
            log.exception("A question to memory failed")
            reply = {
                "error": f"Memory failed with {type(error).__name__}. See the worker's log.",
                "invalid": False,
            }
        with self._broker() as link:
            send(link, reply, to=inbox)
            if link.transport.driver_type == "redis":  # There, a queue outlives a caller that has gone.
                link.default_channel.client.expire(inbox, PATIENCE)


@cache
def _questions() -> TypeAdapter[Question]:
    return TypeAdapter(Question)
