"""Memory in one worker: the stores that it holds, the way to those that it does not, and its threads."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Event
from typing import Any

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.memory.api.engine_port import Remembering
from prao.memory.records.questions import LANES, Question
from prao.memory.redis.holders import Holders
from prao.memory.redis.outbox import Outbox
from prao.memory.redis.reviews import BELL, Reviews
from prao.memory.remote.stores import Broker, RemoteStores
from prao.memory.service.drain import Drain
from prao.memory.service.learned_replay import Study
from prao.memory.service.local_stores import LocalStores
from prao.memory.service.reflection import Reflection
from prao.memory.service.requests import Requests
from prao.memory.service.reviewed_runs import ReviewedRuns
from prao.memory.service.run_memory import RunMemory
from prao.memory.service.store_identity import store_identity, store_url
from prao.memory.service.threads import keep_doing
from prao.models.embeddings import Embedder
from prao.run.chat import Chat
from prao.store.connection import Connection
from prao.store.registry import Registry

PublishReflection = Callable[[str, str | None], object]

_REPUBLISH_AFTER = 60
_COMPACT_EVERY = 86_400


class MemoryService:
    """Also a `Stores`: in this process, `memory_for` takes it in place of a broker."""

    def __init__(
        self, settings: Settings, connection: Connection, *, broker: Broker | None, chat: Chat, embedded: bool
    ) -> None:
        self._settings, self._connection, self._broker = settings, connection, broker
        self._held = [lane for lane in LANES if embedded or store_url(settings, lane)]
        embedder = Embedder(settings)
        self._holder = LocalStores(settings, connection, embedder)
        self._outbox, self._holders = Outbox(connection), Holders(connection)
        self._stopping = Event()
        self._requests: Requests | None = None
        self.remembering: Remembering = RunMemory(connection, self, embedder, settings.model)
        runs = ReviewedRuns(connection, Registry(connection))
        self._reflect = Reflection(settings, connection, runs, self, chat)
        self._study = Study(connection, runs, settings.retention)

    def answer(self, question: Question) -> list[Any]:
        if question.lane in self._held:
            return self._holder.answer(question)
        if self._broker is None:
            raise Unavailable(f"This process holds no store of {question.lane}, and has no broker to ask by.")
        return RemoteStores(self._connection, self._broker).answer(question)

    def start(self, publish_reflection: PublishReflection) -> None:
        """Raises Unavailable if the installation keeps its memory in other stores."""
        for lane in self._held:
            identity = store_identity(self._settings, lane)
            self._holders.register(lane, identity, moved=self._settings.memory_moved)
        stopping = self._stopping
        for lane in self._held:
            drain = Drain(lane, self._holder, self._outbox, self._settings.lease, stopping)
            keep_doing(f"The drain of {lane}", drain.turn, stopping, humbly=True)
        keep_doing("The review of runs", partial(self._review, publish_reflection), stopping, humbly=True)
        if "episodes" in self._held:
            keep_doing("Compaction", self._compact_in_time, stopping, humbly=True)
        if self._held and self._broker:
            self._requests = Requests(self._connection, self._broker, self, self._held)
            self._start_and_await("Memory's queue", self._requests.serve)
            self._start_and_await("Memory's presence", partial(self._holders.attend, self._held))

    def stop(self) -> None:
        """What has not been stored yet stays in the outbox."""
        self._stopping.set()
        if self._requests:
            self._requests.close()
            with suppress(Unavailable):
                self._holders.nudge(self._held[0])
        self._holder.close()

    def drain(self) -> None:
        """Do all that is pending, on this thread. Writes for a store that is down go on waiting."""
        for run_id, tenant in Reviews(self._connection, "reflect").pending():
            self.reflect(run_id, tenant)
        for due in Reviews(self._connection, "study").pending():
            self._study(due)
        for lane in self._held:
            with suppress(Unavailable):
                while boxes := self._outbox.members(lane, 100):
                    self._holder.drain(lane, boxes)
        with suppress(Unavailable):
            self._compact()

    def reflect(self, run_id: str, tenant: str | None) -> None:
        """The body of the task `prao.reflect`. It does nothing unless that reflection is still wanted."""
        self._reflect((run_id, tenant))

    def _start_and_await(self, name: str, serve: Callable[[Event, Callable[[], None]], None]) -> None:
        ready = Event()
        keep_doing(name, partial(serve, self._stopping, ready.set), self._stopping)
        ready.wait(self._settings.lease)

    def _review(self, publish_reflection: PublishReflection) -> None:
        # A reflection stays due until it is done, so a lost message is sent again when this claim lapses.
        claimed = Reviews(self._connection, "reflect").claim(100, _REPUBLISH_AFTER)
        for run_id, tenant in claimed:
            publish_reflection(run_id, tenant)
        solved = Reviews(self._connection, "study").claim(10, _REPUBLISH_AFTER)
        for due in solved:
            self._study(due)
        if not (claimed or solved):
            self._outbox.wait(BELL)

    def _compact_in_time(self) -> None:
        self._stopping.wait(600)
        if not self._stopping.is_set():
            self._compact()

    def _compact(self) -> None:
        if "episodes" in self._held and self._outbox.compaction_is_due(_COMPACT_EVERY):
            self._holder.compact()
