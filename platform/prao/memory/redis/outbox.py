"""Writes on their way to Qdrant and Neo4j, and runs that wait to be reviewed.

A box is a list of items. Each lane has a sorted set of its boxes that hold any, by when they are due.
Lanes drain apart, so that one store's outage does not hold up the other.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prao.base.records import FORMAT, Record
from prao.base.values import fingerprint
from prao.memory.records.episodes import EpisodeWrite
from prao.memory.records.facts import FactWrite
from prao.memory.records.questions import LANES, Lane
from prao.store.connection import Command, Connection, check_format, loads
from prao.store.keys import Keys

_TOMBSTONES_LAST = 90 * 86_400


class Removal(Record):
    """Of what one run wrote, of what is stored under one subject, or of that subject's episodes by id."""

    spaces: list[str]
    run_id: str | None = None
    subject: str | None = None
    ids: list[str] | None = None


class Item(Record):
    format: int = FORMAT
    tenant: str | None = None
    queued: float
    episode: EpisodeWrite | None = None
    fact: FactWrite | None = None
    removal: Removal | None = None

    @property
    def write(self) -> EpisodeWrite | FactWrite | None:
        return self.episode or self.fact


@dataclass(frozen=True)
class Waiting:
    box: str
    raw: bytes
    item: Item


def space_box(keys: Keys, lane: Lane, space: str) -> str:
    """What a tool or a client chose to write. Its order matters, and every reader of the space needs it."""
    return keys.of("outbox", lane, "space", space)


def routine_box(keys: Keys, owner: str) -> str:
    """The actions of one subject's runs, or of one run that has no subject."""
    return keys.of("outbox", "episodes", "routine", fingerprint(owner))


def is_routine(box: str) -> bool:
    return box.rpartition(":")[0].endswith(":outbox:episodes:routine")


def enqueue(keys: Keys, lane: Lane, box: str, items: Sequence[Item], now: float) -> Iterator[Command]:
    for start in range(0, len(items), 1_000):
        yield ["RPUSH", box, *(item.model_dump_json() for item in items[start : start + 1_000])]
    yield ["ZADD", keys.fleet("outbox", lane), "NX", repr(now), box]
    if lane == "episodes":
        yield ["SETNX", keys.fleet("outbox", "compacted"), repr(now)]


def ring(keys: Keys, bell: str) -> list[Command]:
    """Wake one thread that waits on this bell."""
    return [["ZADD", keys.fleet("bell", bell), 0, "rung"]]


class Outbox:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._fleet = connection.keys()

    def wait(self, bell: str, timeout: float = 15) -> None:
        """Block until the bell rings, or the time is up."""
        self._connection.call("BZPOPMIN", self._fleet.fleet("bell", bell), timeout)

    def compaction_is_due(self, every: float) -> bool:
        """True for one caller in each period, once anything has been recorded."""
        key = self._fleet.fleet("outbox", "compacted")
        return bool(self._connection.script("compaction_due", key=key, every=every))

    def claim(self, queue: str, most: int, lease: float) -> list[tuple[str, float]]:
        """The members that are due, each with for how long. No other process gets them during the lease."""
        found = self._connection.script(
            "outbox_claim", queue=self._fleet.fleet("outbox", queue), most=most, lease=lease, over_limit=True
        )
        return [(member.decode(), float(late)) for member, late in zip(found[::2], found[1::2], strict=True)]

    def members(self, queue: str, most: int | None = None) -> list[str]:
        """All, or the latest so many, claimed or not."""
        found = self._connection.call("ZRANGE", self._fleet.fleet("outbox", queue), -(most or 0), -1)
        return [member.decode() for member in found]

    def size(self, queue: str) -> int:
        return int(self._connection.call("ZCARD", self._fleet.fleet("outbox", queue)))

    def lengths(self, boxes: Sequence[str]) -> dict[str, int]:
        """Of those that hold anything."""
        lengths = self._connection.batch([["LLEN", box] for box in boxes])
        return {box: length for box, length in zip(boxes, lengths, strict=True) if length}

    def read(self, boxes: Sequence[str], most: int) -> list[Waiting]:
        """The first `most` items of each box. With 0, all."""
        contents = self._connection.batch([["LRANGE", box, 0, most - 1] for box in boxes])
        pairs = zip(boxes, contents, strict=True)
        return [Waiting(box, raw, _item(raw)) for box, content in pairs for raw in content]

    def acknowledge(self, lane: Lane, boxes: Sequence[str], done: Sequence[Waiting]) -> None:
        digests = {hashlib.sha1(waiting.raw, usedforsecurity=False).hexdigest(): True for waiting in done}
        queue = self._fleet.fleet("outbox", lane)
        self._connection.script(
            "outbox_acknowledge", queue=queue, boxes=list(boxes), done=digests, over_limit=True
        )

    def remove(self, tenant: str | None, removals: Sequence[Removal]) -> None:
        """Leave tombstones, drop the matching items that wait, and queue the removals for both stores."""
        keys, now = self._connection.keys(tenant), self._connection.now()
        commands: list[Command] = []
        for removal, space in ((one, space) for one in removals for space in one.spaces):
            stone = _tombstone(keys, space, removal.run_id, removal.subject)
            commands.append(["SET", stone, "inf" if removal.run_id else repr(now), "EX", _TOMBSTONES_LAST])
            item = Item(tenant=tenant, queued=now, removal=removal.model_copy(update={"spaces": [space]}))
            for lane in LANES:
                commands += [
                    *enqueue(keys, lane, space_box(keys, lane, space), [item], now),
                    *ring(keys, lane),
                ]
        self._connection.batch_over_limit(commands)
        boxes = [box for lane in LANES for box in self.members(lane) if box.startswith(keys.home)]
        for start in range(0, len(boxes), 200):
            buried = self.buried(self.read(boxes[start : start + 200], 0))
            self._connection.batch([["LREM", waiting.box, 1, waiting.raw] for waiting, _ in buried])

    def buried(self, batch: Sequence[Waiting]) -> list[tuple[Waiting, Removal]]:
        """The items that have been forgotten or erased, each with the removal that covers it."""
        tests: list[tuple[Waiting, str, str | None, str | None]] = []
        for waiting in batch:
            if write := waiting.item.write:
                causes = [(write.run_id, None), (None, write.subject)]
                tests += [(waiting, write.space, *cause) for cause in causes if any(cause)]
        stones = [_tombstone(self._connection.keys(test[0].item.tenant), *test[1:]) for test in tests]
        times = self._connection.call("MGET", *stones) if stones else []
        return [
            (waiting, Removal(spaces=[space], run_id=run_id, subject=subject))
            for (waiting, space, run_id, subject), until in zip(tests, times, strict=True)
            if until and waiting.item.queued <= float(until)
        ]

    def forgotten(self, tenant: str | None, space: str, run_id: str) -> bool:
        stone = _tombstone(self._connection.keys(tenant), space, run_id, None)
        return bool(self._connection.call("EXISTS", stone))


def _tombstone(keys: Keys, space: str, run_id: str | None, subject: str | None) -> str:
    return keys.of("tombstone", fingerprint(space, run_id, subject))


def _item(raw: bytes) -> Item:
    fields = loads(raw)
    check_format(fields["format"], "A write in the memory outbox")
    return Item.model_validate(fields)
