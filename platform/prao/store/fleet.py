"""The state of the whole installation, across tenants. It holds counts, and nobody's data."""

from collections import defaultdict
from typing import Any

from prao.base.records import Record
from prao.memory.records.questions import LANES
from prao.memory.redis.outbox import Outbox
from prao.run.priority import LEVELS
from prao.store.archive.link import ArchiveState, read_state
from prao.store.connection import Connection
from prao.store.registry import Registry
from prao.store.scheduling.breakers import Breakers


class Backlog(Record):
    size: int
    oldest_seconds: float


class Fleet(Record):
    workers: list[dict[str, Any]]
    queues: dict[str, Backlog]
    """Steps that wait for a worker. A run parked by its agent's `concurrency` is not among them."""
    inbox: Backlog
    outbox: dict[str, Backlog]
    """Memory on its way to each store, in batches."""
    totals: dict[str, dict[str, float]]
    """By agent, counts that only ever rise."""
    archive: ArchiveState | None = None
    """None if the installation has none."""
    models_down: dict[str, float] = {}
    """For each model whose breaker is open, for how many seconds it has been."""


_BOXES_SAMPLED = 100


def read_fleet(connection: Connection) -> Fleet:
    keys, now = connection.keys(), connection.now()
    queues = sorted(name.decode() for name in connection.call("SMEMBERS", keys.fleet("queues")))
    totals: dict[str, dict[str, float]] = defaultdict(dict)
    for field, amount in connection.call("HGETALL", keys.fleet("totals")).items():
        agent, _, name = field.decode().rpartition(" ")
        totals[agent][name] = float(amount)

    def standing(queue: str) -> Backlog:
        lanes = [keys.fleet("lane", queue, str(level)) for level in range(LEVELS)]
        return _backlog(connection, [keys.fleet("backlog", queue), *lanes], now)

    archive = read_state(connection)
    return Fleet(
        workers=Registry(connection).workers(),
        queues={queue: standing(queue) for queue in queues},
        inbox=_backlog(connection, [keys.fleet("escalated")], now),
        outbox={lane: _undrained(Outbox(connection), lane, now) for lane in LANES},
        totals=totals,
        archive=archive[0] if archive else None,
        models_down={
            model: now - each.opened for model, each in Breakers(connection).all().items() if each.opened
        },
    )


def _backlog(connection: Connection, sets: list[str], now: float) -> Backlog:
    """Of sorted sets whose scores are the times at which their members came."""
    replies = connection.batch(
        [read for key in sets for read in (("ZCARD", key), ("ZRANGE", key, 0, 0, "WITHSCORES"))]
    )
    oldest = min((float(first[1]) for first in replies[1::2] if first), default=now)
    return Backlog(size=sum(replies[::2]), oldest_seconds=max(0, now - oldest))


def _undrained(outbox: Outbox, lane: str, now: float) -> Backlog:
    heads = outbox.read(outbox.members(lane, _BOXES_SAMPLED), 1)
    oldest = min((head.item.queued for head in heads), default=now)
    return Backlog(size=outbox.size(lane), oldest_seconds=max(0, now - oldest))
