"""Asks a process that holds the memory stores, by request and reply over the broker."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from prao.base.errors import InvalidInput, Unavailable
from prao.base.records import FORMAT
from prao.base.values import as_json
from prao.memory.records.questions import Lane, Question, Reembed
from prao.memory.redis.holders import Holders
from prao.store.connection import Connection, loads

Broker = Callable[[], Any]
"""Returns a new kombu Connection."""

PATIENCE = 60
_SETTINGS = {"episodes": "PRAO_QDRANT_URL", "facts": "PRAO_NEO4J_URL"}


def memory_queue(namespace: str, name: str, **options: Any) -> Any:
    from kombu.entity import Queue

    return Queue(f"{namespace}.memory.{name}", **options)  # type: ignore[no-untyped-call]


def send(link: Any, body: Any, *, to: str, **properties: Any) -> None:
    # Not kombu's own JSON, which would turn a user's {"__type__": …} into an object.
    plain = {"content_type": "application/json", "content_encoding": "utf-8"}
    link.Producer().publish(as_json(body), routing_key=to, **plain, **properties)


class RemoteStores:
    def __init__(self, connection: Connection, broker: Broker) -> None:
        self._connection, self._broker = connection, broker

    def answer(self, question: Question) -> list[Any]:
        self._require_holder(question.lane)
        with self._broker() as link:
            from kombu.exceptions import OperationalError

            try:
                reply = self._exchange(link, question)
            except (OperationalError, *link.connection_errors, *link.channel_errors) as error:
                raise Unavailable(
                    f"The broker did not carry the question ({type(error).__name__}). Run `prao doctor`."
                ) from error
        if "error" in reply:
            raise (InvalidInput if reply["invalid"] else Unavailable)(reply["error"])
        return list(reply["answer"])

    def _exchange(self, link: Any, question: Question) -> dict[str, Any]:
        namespace = self._connection.namespace
        requests = memory_queue(namespace, question.lane)
        inbox = memory_queue(namespace, f"reply.{uuid.uuid4().hex}", auto_delete=True)
        replies: list[dict[str, Any]] = []
        link.ensure_connection(max_retries=1, interval_start=0.2)
        with link.Consumer(
            [inbox], on_message=lambda message: replies.append(loads(message.body)), no_ack=True
        ):
            request = {"format": FORMAT, "until": self._connection.now() + PATIENCE, "question": question}
            send(link, request, to=requests.name, reply_to=inbox.name)
            give_up = time.monotonic() + PATIENCE
            while True:
                with suppress(TimeoutError):
                    link.drain_events(timeout=1)
                if replies:
                    return replies[0]
                self._require_holder(question.lane)
                if time.monotonic() > give_up and not isinstance(question, Reembed):
                    raise Unavailable(f"The store of {question.lane} gave no answer in {PATIENCE} seconds.")

    def _require_holder(self, lane: Lane) -> None:
        if not Holders(self._connection).present(lane):
            raise Unavailable(
                f"No running process holds the store of {lane}. Start `prao up`, or a worker with "
                f"{_SETTINGS[lane]} set. Until then, writes wait in the outbox."
            )
