"""The stores that this process holds: it drains the outbox into them, and answers questions from them."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from itertools import groupby
from threading import Lock
from typing import TYPE_CHECKING, Any, assert_never

from prao.base.durations import moment
from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.memory.records.questions import (
    CountRates,
    Export,
    FindFacts,
    Flush,
    Lane,
    Question,
    Reading,
    RecallEpisodes,
    RecallForPrompt,
    Reembed,
)
from prao.memory.redis.locks import Locks
from prao.memory.redis.outbox import Outbox, Removal, Waiting, is_routine, routine_box, space_box
from prao.models.embeddings import Embedder
from prao.store.connection import Connection

if TYPE_CHECKING:
    from prao.memory.episodes.store import Episodes
    from prao.memory.facts import Facts

COMPACT_AFTER = timedelta(days=30)
_BATCH = 64
_RUN_WAITS_FOR, _CLIENT_WAITS_FOR = 4, 200
"""How many other runs' actions, the latest, are stored before a read. A backlog is left to the drain."""


class LocalStores:
    """Opens each store when it is first needed."""

    def __init__(self, settings: Settings, connection: Connection, embedder: Embedder) -> None:
        self._settings, self._connection, self._embedder = settings, connection, embedder
        self._outbox, self._locks = Outbox(connection), Locks(connection, settings.lease)
        self._episodes: Episodes | None = None
        self._facts: Facts | None = None
        self._opening = Lock()
        self._closed = False

    def answer(self, question: Question) -> list[Any]:
        if isinstance(question, Reembed):
            return [self._store(question.lane).reembed(), self._embedder.name]
        if isinstance(question, Export):
            return list(self._store(question.lane).export(question.after))
        self._catch_up(question)
        named = {name: value for name, value in question if name not in ("kind", "lane", "tenant", "after")}
        match question:
            case RecallEpisodes():
                return self.episodes.recall(**named)
            case RecallForPrompt():
                return self.episodes.for_prompt(question)
            case CountRates():
                del named["now"]
                return self.episodes.rates(**named)
            case FindFacts():
                return self.facts.facts(**named)
            case Flush():
                return []
            case _:
                assert_never(question)

    def drain(self, lane: Lane, boxes: Sequence[str]) -> None:
        """Store a batch from each box. Raises Unavailable, and then the writes still wait."""
        if routine := [box for box in boxes if is_routine(box)]:
            self._drain(lane, routine)
        for box in boxes:
            if not is_routine(box):
                # Or a write that another process is slow with could land on top of a newer one.
                with self._locks.holding(box):
                    self._drain(lane, [box])

    def restore(self, lane: Lane, records: Sequence[dict[str, Any]]) -> None:
        """Take in what `Export` gave, from either back end. Safe to repeat."""
        self._store(lane).restore(records)

    def compact(self) -> int:
        """Fold what runs recorded long ago into digests. What a client loaded stays whole."""
        return self.episodes.compact(moment(self._connection.now()) - COMPACT_AFTER, runs_only=True)

    def close(self) -> None:
        with self._opening:
            self._closed = True
        for store in (self._episodes, self._facts):
            if store:
                store.close()

    @property
    def episodes(self) -> "Episodes":
        from prao.memory.episodes import open_episodes

        with self._opening:
            self._require_open()
            turn = partial(self._locks.in_turn, "episodes")
            self._episodes = self._episodes or open_episodes(self._settings, self._embedder, turn)
            return self._episodes

    @property
    def facts(self) -> "Facts":
        from prao.memory.facts import open_facts

        with self._opening:
            self._require_open()
            self._facts = self._facts or open_facts(self._settings, self._embedder)
            return self._facts

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("The process that holds the memory stores is stopping. Try again.")

    def _store(self, lane: Lane) -> "Episodes | Facts":
        return self.episodes if lane == "episodes" else self.facts

    def _catch_up(self, question: Reading | Flush) -> None:
        """Store the writes that the answer must reflect, and none that arrive meanwhile."""
        keys, lane = self._connection.keys(question.tenant), question.lane
        boxes = [space_box(keys, lane, space) for space in question.spaces]
        if isinstance(question, RecallEpisodes | RecallForPrompt | CountRates):
            boxes += [routine_box(keys, question.after)] if question.after else []
            latest = self._outbox.members(lane, _RUN_WAITS_FOR if question.after else _CLIENT_WAITS_FOR)
            boxes += [box for box in latest if box.startswith(keys.home) and is_routine(box)]
        lengths = self._outbox.lengths(boxes)
        for stored in range(0, max(lengths.values(), default=0), _BATCH):
            self.drain(lane, [box for box, length in lengths.items() if length > stored])

    def _drain(self, lane: Lane, boxes: list[str]) -> None:
        batch = self._outbox.read(boxes, _BATCH)
        buried = {waiting.raw for waiting, _ in self._outbox.buried(batch)}
        alive = [waiting for waiting in batch if waiting.raw not in buried]
        for removal, stretch in groupby(alive, key=lambda waiting: waiting.item.removal):
            if removal:
                self._remove(lane, removal)
            else:
                self._add(lane, list(stretch))
        # A removal that another thread made while these were on their way has missed them.
        for removal in {one.model_dump_json(): one for _, one in self._outbox.buried(alive)}.values():
            self._remove(lane, removal)
        self._outbox.acknowledge(lane, boxes, batch)

    def _add(self, lane: Lane, batch: list[Waiting]) -> None:
        if lane == "episodes":
            self.episodes.add([waiting.item.episode for waiting in batch if waiting.item.episode])
        else:
            self.facts.add([waiting.item.fact for waiting in batch if waiting.item.fact])

    def _remove(self, lane: Lane, removal: Removal) -> None:
        if removal.ids is not None:
            self.episodes.remove(removal.spaces[0], removal.subject, removal.ids)
        elif removal.run_id:
            self._store(lane).forget(removal.spaces, removal.run_id)
        elif removal.subject:
            self._store(lane).erase(removal.spaces, removal.subject)
